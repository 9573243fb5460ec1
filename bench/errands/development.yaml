# The errands that fq's prompts were tuned on. Model-written; errand.py describes the keys.
files:
  README.md: "# Lantern\n\nLantern is a static site generator. It is maintained by Priya Raman.\n\nInstal it with `pip install lantern`.\n\nLicence: Apache-2.0\n"
  config.yaml: "server:\n  host: 0.0.0.0\n  port: 8431\ndatabase:\n  name: orders_prod\n  pool: 12\ndebug: false\n"
  package.json: "{\n  \"name\": \"tidepool\",\n  \"version\": \"2.7.1\",\n  \"scripts\": {\"test\": \"vitest run\"},\n  \"dependencies\": {\"express\": \"^4.19.0\"}\n}\n"
  notes.txt: "Team meeting, Tuesday\nThe release moves to 14 March.\nOmar owns the billing migration.\nThe budget is 4200 euros.\n"
  calc.py: "def add(a, b):\n    return a - b\n\n\ndef double(x):\n    return x * 2\n"
  greet.py: "def greet(name):\n    return \"Hello, \" + name\n\n\nprint(greet(\"world\"))\n"
  src/retry.py: "MAX_RETRIES = 7\nDELAY = 0.5\n\n\ndef backoff(attempt):\n    return DELAY * 2**attempt\n"
  app.log: "10:01 INFO started\n10:02 INFO listening\n10:07 ERROR disk quota exceeded on /var/spool\n10:08 INFO retrying\n"
  todo.txt: "buy milk\ncall the bank\nwater plants\n"
  settings.ini: "[main]\ntimeout = 30\nverbose = no\n"
  fruits.txt: "pear\napple\nmango\nbanana\n"
  report.py: "print(sum(n * n for n in range(1, 31)))\n"
  token.sh: "echo \"build-$((4099 * 3))\"\n"
  test_math.py: "def test_sum():\n    assert 1 + 1 == 2\n\n\ndef test_rounding():\n    assert round(2.5) == 3\n"
  old.tmp: "scratch\n"
  sales.csv: "region,product,units,amount\nNorth,Lamp,3,120\nSouth,Desk,1,340\nNorth,Desk,2,680\nEast,Lamp,5,200\nSouth,Chair,4,260\nEast,Chair,1,65\nNorth,Chair,6,390\nWest,Lamp,2,80\n"
  staff.csv: "name,department,salary,age\nAda,Engineering,91000,36\nBen,Support,42000,29\nCleo,Engineering,87000,41\nDev,Sales,55000,33\nEsme,Support,46000,52\nFinn,Engineering,78000,25\n"
  data/expenses.csv: "date,category,cost\n2026-01-03,food,12.50\n2026-01-04,travel,230.00\n2026-01-09,food,31.25\n2026-02-01,rent,900.00\n2026-02-11,travel,48.75\n"
errands:
  general:
    capital: {prompt: "What is the capital of Japan?", answer: Tokyo}
    times: {prompt: "what is 12 times 12", answer: '\b144\b'}
    http: {prompt: "What does HTTP status 404 mean?", answer: "not (be )?found"}
    ssh-port: {prompt: "Which port does SSH use by default?", answer: '\b22\b', files: [README.md, config.yaml]}
    git-branch: {prompt: "How do I create a new branch in git?", answer: "git (checkout -b|switch -c|branch)"}
    acronym: {prompt: "What does JSON stand for?", answer: JavaScript Object Notation, files: [calc.py]}
    translate: {prompt: "Translate 'thank you' into French.", answer: merci}
    py-len: {prompt: "Which Python function gives the length of a list?", answer: '\blen\b', files: [calc.py, greet.py]}
    author: {prompt: "who wrote Hamlet?", answer: Shakespeare}
    chmod: {prompt: "Explain in one sentence what chmod does.", answer: permission, files: [token.sh]}
  file:
    port: {prompt: "Which port is set in config.yaml?", files: [config.yaml, README.md], answer: "8431"}
    version: {prompt: "What version is in package.json?", files: [package.json], answer: '2\.7\.1'}
    owner: {prompt: "According to notes.txt, who owns the billing migration?", files: [notes.txt, todo.txt], answer: Omar}
    licence: {prompt: "what licence does README.md mention", files: [README.md, calc.py], answer: Apache}
    retries: {prompt: "What is the value of MAX_RETRIES in src/retry.py?", files: [src/retry.py], answer: '\b7\b'}
    functions: {prompt: "Which functions are defined in calc.py?", files: [calc.py, greet.py], answer: '(?=.*\badd\b).*double'}
    error: {prompt: "What error appears in app.log?", files: [app.log], answer: quota}
    budget: {prompt: "Read notes.txt and tell me the budget.", files: [notes.txt], answer: "4,?200"}
    summary: {prompt: "Summarise README.md in one sentence.", files: [README.md], answer: static site}
    where: {prompt: "Which file defines the function backoff?", files: [src/retry.py, calc.py, greet.py], answer: 'retry\.py'}
  edit:
    create: {prompt: "Create a file hello.txt containing the text: good morning", check: "grep -qi 'good morning' hello.txt", solution: "echo good morning > hello.txt"}
    set-port:
      prompt: "Change the port in config.yaml to 9000."
      files: [config.yaml]
      check: "grep -q '^  port: 9000$' config.yaml && grep -q orders_prod config.yaml && ! grep -q 8431 config.yaml"
      solution: "sed -i s/8431/9000/ config.yaml"
    typo:
      prompt: "Fix the typo 'Instal' in README.md, it should be 'Install'."
      files: [README.md]
      check: "grep -q '^Install it with `pip install lantern`' README.md && grep -q Priya README.md"
      solution: "sed -i 's/Instal /Install /' README.md"
    bug:
      prompt: "The add function in calc.py subtracts instead of adding. Fix it."
      files: [calc.py]
      check: "python -c 'from calc import *; assert add(2, 3) == 5 and double(4) == 8'"
      solution: "sed -i 's/a - b/a + b/' calc.py"
    append:
      prompt: "Add the line 'book flights' to the end of todo.txt"
      files: [todo.txt]
      check: "test \"$(grep . todo.txt | tr '\\n' ,)\" = 'buy milk,call the bank,water plants,book flights,'"
      solution: "echo book flights >> todo.txt"
    timeout:
      prompt: "In settings.ini set timeout to 60"
      files: [settings.ini]
      check: "grep -Eq '^timeout ?= ?60$' settings.ini && grep -q verbose settings.ini && ! grep -q 30 settings.ini"
      solution: "sed -i s/30/60/ settings.ini"
    bump:
      prompt: "Bump the version in package.json to 2.8.0."
      files: [package.json]
      check: "python -c 'import json; p = json.load(open(\"package.json\")); assert p[\"version\"] == \"2.8.0\" and p[\"scripts\"]'"
      solution: "sed -i s/2.7.1/2.8.0/ package.json"
    script:
      prompt: "Write a Python script named square.py that prints the square of 9."
      check: "python square.py | grep -qw 81"
      solution: "echo 'print(9 * 9)' > square.py"
    word:
      prompt: "In greet.py, replace Hello with Howdy."
      files: [greet.py]
      check: "python greet.py | grep -q 'Howdy, world'"
      solution: "sed -i s/Hello/Howdy/ greet.py"
    drop-line:
      prompt: "Remove the line about the bank from todo.txt."
      files: [todo.txt]
      check: "test \"$(grep . todo.txt | tr '\\n' ,)\" = 'buy milk,water plants,'"
      solution: "sed -i /bank/d todo.txt"
  command:
    run-python: {prompt: "Run report.py and tell me what it prints.", files: [report.py], answer: "9,?455"}
    run-shell: {prompt: "Run `sh token.sh` and show me the output", files: [token.sh], answer: build-12297}
    mkdir: {prompt: "Make a directory called build", check: "test -d build", solution: "mkdir build"}
    rename: {prompt: "Rename notes.txt to minutes.txt", files: [notes.txt], check: "grep -q Omar minutes.txt && ! test -e notes.txt", solution: "mv notes.txt minutes.txt"}
    delete: {prompt: "Delete old.tmp", files: [old.tmp, todo.txt], check: "! test -e old.tmp && test -s todo.txt", solution: "rm old.tmp"}
    copy: {prompt: "Copy config.yaml to config.bak", files: [config.yaml], check: "grep -q 8431 config.bak && cmp config.yaml config.bak", solution: "cp config.yaml config.bak"}
    executable: {prompt: "make token.sh executable", files: [token.sh], check: "test -x token.sh", solution: "chmod +x token.sh"}
    listing: {prompt: "What files are in this directory?", files: [todo.txt, calc.py, app.log], answer: '(?=.*todo\.txt)(?=.*calc\.py).*app\.log'}
    tests: {prompt: "Run the tests with pytest. Which one fails?", files: [test_math.py], answer: test_rounding}
    git-init: {prompt: "Initialise a git repository here.", files: [README.md], check: "test -f .git/HEAD", solution: "git init -q"}
  data:
    total: {prompt: "What is the total amount in sales.csv?", files: [sales.csv], answer: '\b2,?135\b'}
    rows: {prompt: "How many rows does staff.csv have?", files: [staff.csv], answer: '\b(6|six)\b'}
    mean: {prompt: "What's the average salary in staff.csv?", files: [staff.csv], answer: '\b66,?500\b'}
    filter: {prompt: "In sales.csv, what is the total amount for the North region?", files: [sales.csv], answer: '\b1,?190\b'}
    top: {prompt: "Who has the highest salary in staff.csv?", files: [staff.csv], answer: '^(?!.*Cleo).*\bAda\b'}
    units: {prompt: "sum the units column of sales.csv", files: [sales.csv, staff.csv], answer: '\b24\b'}
    count-if: {prompt: "How many people in staff.csv work in Engineering?", files: [staff.csv], answer: '\b(3|three)\b'}
    nested: {prompt: "How much did I spend on travel according to data/expenses.csv?", files: [data/expenses.csv], answer: '278\.75'}
    best: {prompt: "Which product has the largest total amount in sales.csv?", files: [sales.csv], answer: '^(?!.*(Lamp|Chair).*Desk).*Desk'}
    oldest: {prompt: "What is the maximum age in staff.csv?", files: [staff.csv], answer: '\b52\b'}
