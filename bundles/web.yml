- insert:
    - { id: web-server, name: host-web }
    - { id: ui-trajectory, name: ui-trajectory }
    - { id: ui-panels, name: ui-panels }
    - { id: ui-cards, name: ui-cards }
    - { id: ui-settings, name: ui-settings }
    - { id: client-socket, name: client-socket }
- { id: client-local, disabled: true }
- id: tool-ask-user
  disabled: false
# So that the model can read a session that the user mentions.
- id: tool-session-query
  disabled: false
