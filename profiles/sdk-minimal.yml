description: The same, with the minimal preset
bundles: [base, prices, sdk, sdk-minimal]
