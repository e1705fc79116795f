process: orders.yaml
cases:
  - name: a part payment is not enough
    events:
      - {type: placed, data: {amount: 57.55}}
      - {type: paid, at: +1h, data: {paid: 40.95}}
    current: [placed]

  - name: two payments add up exactly
    events:
      - {type: placed, data: {amount: 57.55}}
      - {type: paid, at: +1h, data: {paid: 40.95}}
      - {type: paid, at: +1h, data: {paid: 16.6}}
    current: [paid]

  - name: shipping on the deadline is in time
    events:
      - {type: placed, data: {amount: 20}}
      - {type: paid, data: {paid: 20}}
      - {type: shipped, at: +48h}
    now: +30d
    reached: [placed, paid, shipped]

  - name: a late order stays marked after delivery
    events:
      - {type: placed, data: {amount: 20}}
      - {type: paid, data: {paid: 20}}
      - {type: shipped, at: +49h}
      - {type: delivered, at: +2d}
    current: [delivered]
    reached: [placed, paid, shipped, delivered, late]

  - name: refunds stop at what was paid
    events:
      - {type: placed, data: {amount: 20}}
      - {type: paid, data: {paid: 20}}
      - {type: cancelled, at: +1h, data: {refunded: 15}}
      - {type: refunded, data: {refunded: 6}, refused: true}
      - {type: refunded, data: {refunded: 5}}
    now: +1w
    current: [cancelled]
    reached: [placed, paid, cancelled]
