description: Work with the agent in this terminal; plain `dsh` starts it
bundles: [base, prices, tui]
asksForTrust: true
