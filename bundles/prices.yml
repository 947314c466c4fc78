# US dollars per million tokens, from api-docs.deepseek.com/quick_start/pricing. The catalog has
# the prices of other providers.
- id: cost-meter
  config:
    prices:
      deepseek-official/deepseek-flash: &flash
        asOf: 2026-12-25
        input: 0.3
        output: 1.2
        cacheRead: 0.006
        offPeak: &deepseek { factor: 0.5, peakHours: [1, 2, 3, 6, 7, 8, 9] }
      deepseek-official/deepseek-v4-flash: *flash
      deepseek-official/deepseek-v4-pro:
        { asOf: 2026-12-25, input: 1.32, output: 3.96, cacheRead: 0.044, offPeak: *deepseek }
