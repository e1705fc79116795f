name: orders
stages:
  - name: paid
    when: sum(paid) > 0
  - name: released
    after: [paid]
    when: seen("released")
  - name: refunded
    after: [paid]
    when: sum(refunded) == sum(paid)
    final: true
require:
  # Whoever pays for it, a buyer never gets back more than they paid.
  - sum(refunded) <= sum(paid)
  # A release leaves nothing behind in escrow.
  - not seen("released") or net("escrow", "EUR") == 0
