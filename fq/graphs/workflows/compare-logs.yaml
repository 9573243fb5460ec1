description: Compare last night's logs with the day before, and speak up only if something changed
inputs:
  logs: Last night's log, or a pattern for several
  baseline: {description: "The day before; by default the same name with .1 added", default: ""}
steps:
  compare:
    analyze: "{{ inputs.logs }}"
    baseline: "{{ inputs.baseline or inputs.logs ~ '.1' }}"
    model: none
  # A quiet night costs no model call.
  explain:
    when: steps.compare.changes
    mode: reader
    ask: |
      This report compares {{ inputs.logs }} with the day before. In a few sentences for the person on call, say
      what changed and when, what most likely came first, and what to look at next. Use only the report's figures.

      {{ steps.compare.answer }}
    allow_failure: true
answer: |
  {% if steps.compare.changes %}
  {{ steps.explain.answer }}

  {% for change in steps.compare.changes %}
  - {{ change.severity }}: {{ change.title }}. {{ change.description }}
  {% endfor %}
  {% endif %}
