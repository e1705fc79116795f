# A ticket's first reply is due sooner the higher its priority. Any event may
# change the priority; the deadline always counts from when the ticket opened.
name: support tickets
stages:
  - name: open
  - name: answered
    after: [open]
    when: seen("replied")
  - name: solved     # a customer who writes again takes this stage away
    after: [answered]
    when: status == "solved"
  - name: closed
    after: [solved]
    when: elapsed(entered("solved"), 7d)
    sticky: true
    final: true
  - name: breached
    when: >
      not reached("answered") and (
        priority == "urgent" and elapsed(opened(), 1h)
        or priority == "high" and elapsed(opened(), 4h)
        or elapsed(opened(), 1d))
    flag: true
    sticky: true
    hint: Reply now, and tell the customer why it took so long.
