- insert:
    - { id: headless-runner, name: headless }
# A script has one chance to get a server's tools, and nobody who is kept waiting.
- id: mcp
  merge: { startupWaitMs: 25000 }
