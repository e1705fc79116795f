name: holds
stages:
  - name: held
    when: seen("held")
  - name: expired
    after: [held]
    when: elapsed(expires, 0s) and not seen("captured") and not seen("released")
  - name: captured
    after: [held]
    when: seen("captured")
    final: true
  - name: released
    after: [held]
    when: seen("released")
    final: true
require:
  - count("held") <= 1
  - count("captured") + count("released") <= 1
