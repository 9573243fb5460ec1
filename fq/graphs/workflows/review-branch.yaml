description: Review this branch for correctness, security and tests, and rank what is found
inputs:
  base: {description: "The branch that it will be merged into; by default origin's, main or master", default: ""}
steps:
  fork:
    shell: |
      for base in ${BASE:+"$BASE"} $([ -n "$BASE" ] || echo origin/HEAD main master); do
        git merge-base --end-of-options "$base" HEAD 2>/dev/null && exit
      done
      echo "This branch shares no commit with ${BASE:-origin/HEAD, main or master}. Name its base with base=BRANCH."
      exit 1
    env: {BASE: "{{ inputs.base }}"}
  diff:
    shell: git diff --no-color --no-ext-diff --stat --patch "$FORK" HEAD
    env: {FORK: "{{ steps.fork.output }}"}
  review:
    when: steps.diff.output
    for_each:
      - "correctness: wrong results, missed cases, races, errors that are swallowed, and callers that break"
      - "security: untrusted input, injection, missing checks of rights, and leaked secrets"
      - "tests: changed behaviour that no test covers, and tests that cannot fail"
    mode: review
    ask: |
      Review this branch, and look only at {{ item }}.
      Read the code around each change. If the diff below is cut, read the files that it lists.
      Report each real fault with its file, its line and how it goes wrong. If there is none, say so.

      {{ steps.diff.output }}
  verdict:
    when: steps.diff.output
    mode: review
    ask: |
      Three reviewers have read this branch. Check each of their findings against the code, drop what is wrong or
      repeated, and list the rest with the worst first. End by saying whether it is ready to merge.

      {% for review in steps.review.results %}
      {{ review.answer }}
      {% endfor %}
answer: "{{ steps.verdict.answer or 'This branch has no commits of its own to review.' }}"
