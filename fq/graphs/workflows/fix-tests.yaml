description: Fix the code until the tests pass, and commit after a yes
inputs:
  command: The command that runs the tests, such as "pytest -q"
steps:
  before:
    shell: bash -c "$TESTS"
    env: {TESTS: "{{ inputs.command }}"}
    allow_failure: true
  # What is untracked now is yours or the tests' own, and stays out of the commit.
  untracked:
    when: steps.before.status == 'failed'
    shell: git -c core.quotePath=false ls-files --others --exclude-standard
  fix:
    when: steps.before.status == 'failed'
    mode: code
    ask: |
      The tests fail. They are run with: {{ inputs.command }}
      Find the cause and fix it. Do not weaken, skip or delete a test to make it pass, and do not commit.
      Answer with a commit message alone: a short subject, a blank line, and why.

      At first they printed:
      {{ steps.before.output }}
  check:
    when: steps.before.status == 'failed'
    shell: bash -c "$TESTS"
    env: {TESTS: "{{ inputs.command }}"}
    on_failure: fix
    attempts: 4
  new_files:
    when: steps.before.status == 'failed'
    shell: |
      git -c core.quotePath=false ls-files --others --exclude-standard |
        { grep -vxFf <(printf '%s\n' "$OLD") || true; }
    env: {OLD: "{{ steps.untracked.output }}"}
  changes:
    when: steps.before.status == 'failed'
    shell: |
      git diff --no-color --no-ext-diff HEAD
      while IFS= read -r file; do
        [ -z "$file" ] || git diff --no-color --no-ext-diff --no-index -- /dev/null "$file" || true
      done <<< "$NEW"
    env: {NEW: "{{ steps.new_files.output }}"}
  sign:
    when: steps.changes.output
    approve: |
      The tests pass. Commit this?

      {{ steps.fix.answer }}

      {{ steps.changes.output }}
    on_denial: fix
  commit:
    when: steps.changes.output
    shell: |
      [ -z "$NEW" ] || git --literal-pathspecs add --pathspec-from-file=- <<< "$NEW"
      git commit --all --message "$MESSAGE"
    env: {NEW: "{{ steps.new_files.output }}", MESSAGE: "{{ steps.fix.answer }}"}
answer: |
  {% if steps.before.status == 'done' %}
  The tests pass already.
  {% else %}
  {{ steps.commit.output or 'The tests pass now, and no file has changed.' }}
  {% endif %}
