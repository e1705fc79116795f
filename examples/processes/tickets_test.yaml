process: tickets.yaml
tz: Europe/Berlin
cases:
  - name: an urgent ticket has one hour
    events:
      - {type: opened, data: {priority: urgent}}
    now: +1h
    reached: [open, breached]

  - name: a high one has four
    events:
      - {type: opened, data: {priority: high}}
      - {type: replied, at: +4h}
    now: +2d
    reached: [open, answered]

  - name: raising the priority can breach at once
    events:
      - {type: opened, data: {priority: low}}
      - {type: escalated, at: +2h, data: {priority: urgent}}
      - {type: replied, at: +1m}
    reached: [open, answered, breached]

  - name: a day is a calendar day when the clocks go forward
    events:
      - {type: opened, at: 2026-03-28T12:00}
    now: +23h
    reached: [open, breached]

  - name: writing again reopens a solved ticket
    events:
      - {type: opened}
      - {type: replied, at: +1h, data: {status: solved}}
      - {type: customer wrote, at: +6d, data: {status: null}}
    now: +30d
    current: [answered]

  - name: a quiet week closes it for good
    events:
      - {type: opened}
      - {type: replied, at: +1h, data: {status: solved}}
      - {type: customer wrote, at: +8d, data: {status: null}}
    current: [closed]
