- insert:
    - { id: tui, name: host-tui }
    - { id: client-socket, name: client-socket }
- { id: client-local, disabled: true }
- id: tool-ask-user
  disabled: false
