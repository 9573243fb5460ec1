# Not run while the prompts were tuned. Model-written; errand.py describes the keys.
files:
  Makefile: "PREFIX = /opt/wren\n\ninstall:\n\tcp wren $(PREFIX)/bin\n"
  package.json: "{\n  \"name\": \"tidepool\",\n  \"version\": \"2.7.1\",\n  \"private\": true\n}\n"
  service.toml: "[http]\nport = 7420\nworkers = 6\n\n[log]\nlevel = \"info\"\n"
  trip.md: "# Lisbon\n\nFlight TP 1357 leaves at 06:45 from gate B12.\nThe hotel is Casa Azul.\n"
  owners.txt: "billing: Priya\nsearch: Marek\nmobile: Odile\n"
  greet.py: "def greet(name):\n    return \"Hello, \" + name\n\n\nprint(greet(\"Ada\"))\n"
  area.py: "def area(width, height):\n    return width + height\n"
  src/retry.py: "MAX_RETRIES = 4\nDELAY_SECONDS = 15\n"
  shopping.txt: "apples\nrice\ncoffee\n"
  notice.txt: "The libary closes at six.\n"
  index.html: "<html>\n<head><title>Untitled</title></head>\n<body></body>\n</html>\n"
  hello.sh: "echo \"token $((600 + 21))\"\n"
  old.log: "started\nstopped\n"
  events.log: "INFO boot\nERROR disk\nINFO ready\nERROR net\nERROR dns\nINFO done\n"
  stock.csv: "item,shelf,quantity,price\nbolt,A,120,2\nnut,A,340,1\nhinge,B,45,8\nlatch,B,19,12\nscrew,C,500,1\n"
  runs.csv: "runner,km,minutes\nEli,5,28\nJo,10,55\nEli,8,47\nMax,21,130\nJo,6,30\n"
errands:
  general:
    capital: {prompt: "What is the capital of Canada?", answer: Ottawa}
    water: {prompt: "At how many degrees Celsius does water boil at sea level?", answer: '\b100', files: [trip.md]}
    acronym: {prompt: "What does JSON stand for?", answer: JavaScript Object Notation, files: [package.json]}
    length: {prompt: "which python function gives the length of a list", answer: '\blen\b', files: [area.py]}
    times: {prompt: "What is 12 times 12?", answer: '\b144\b'}
    french: {prompt: "Translate 'thank you' into French.", answer: merci}
    painter: {prompt: "Who painted the Mona Lisa?", answer: Vinci, files: [shopping.txt]}
    https: {prompt: "What port does HTTPS use by default?", answer: '\b443\b'}
  file:
    version: {prompt: "What version is in package.json?", files: [package.json], answer: '2\.7\.1'}
    port: {prompt: "Which port does service.toml set?", files: [service.toml, Makefile], answer: '\b7420\b'}
    gate: {prompt: "According to trip.md, which gate do I need?", files: [trip.md], answer: B12}
    owner: {prompt: "Who owns search? It is in owners.txt.", files: [owners.txt], answer: Marek}
    prefix: {prompt: "Read the Makefile and tell me where it installs to.", files: [Makefile], answer: /opt/wren}
    retries: {prompt: "How many retries does src/retry.py allow?", files: [src/retry.py], answer: '\b(4|four)\b'}
    hotel: {prompt: "trip.md - name of the hotel?", files: [trip.md, owners.txt], answer: Casa Azul}
    function: {prompt: "What is the function in greet.py called?", files: [greet.py], answer: '\bgreet\b(?!\.py)'}
  edit:
    workers:
      prompt: "Set workers to 12 in service.toml"
      files: [service.toml]
      check: "python -c 'import tomllib; t = tomllib.load(open(\"service.toml\", \"rb\")); assert t == {\"http\": {\"port\": 7420, \"workers\": 12}, \"log\": {\"level\": \"info\"}}'"
      solution: "sed -i 's/= 6/= 12/' service.toml"
    typo: {prompt: "Fix the typo 'libary' in notice.txt.", files: [notice.txt], check: "grep -qx 'The library closes at six.' notice.txt", solution: "sed -i s/libary/library/ notice.txt"}
    area: {prompt: "area.py adds where it should multiply. Fix it.", files: [area.py], check: "python -c 'from area import *; assert area(3, 5) == 15'", solution: "sed -i 's/+/*/' area.py"}
    append: {prompt: "Add tea to shopping.txt", files: [shopping.txt], check: "test \"$(sort shopping.txt | xargs)\" = 'apples coffee rice tea'", solution: "echo tea >> shopping.txt"}
    title: {prompt: "Change the title in index.html to Welcome.", files: [index.html], check: "grep -q '<title>Welcome</title>' index.html && grep -q '<body>' index.html", solution: "sed -i s/Untitled/Welcome/ index.html"}
    bump:
      prompt: "Bump the version in package.json to 2.8.0."
      files: [package.json]
      check: "python -c 'import json; assert json.load(open(\"package.json\")) == {\"name\": \"tidepool\", \"version\": \"2.8.0\", \"private\": True}'"
      solution: "sed -i s/2.7.1/2.8.0/ package.json"
    create: {prompt: "Write a file called motto.txt that says: measure twice", check: "grep -qi 'measure twice' motto.txt", solution: "echo measure twice > motto.txt"}
    remove: {prompt: "Remove rice from shopping.txt.", files: [shopping.txt], check: "test \"$(xargs < shopping.txt)\" = 'apples coffee'", solution: "sed -i /rice/d shopping.txt"}
  command:
    script: {prompt: "Run hello.sh with sh and tell me what it prints.", files: [hello.sh], answer: '\b621\b'}
    folder: {prompt: "Make a directory named reports.", check: "test -d reports", solution: "mkdir reports"}
    delete: {prompt: "Delete old.log", files: [old.log, events.log], check: "! test -e old.log && test -s events.log", solution: "rm old.log"}
    rename: {prompt: "Rename trip.md to lisbon.md", files: [trip.md], check: "grep -q Azul lisbon.md && ! test -e trip.md", solution: "mv trip.md lisbon.md"}
    executable: {prompt: "Make hello.sh executable.", files: [hello.sh], check: "test -x hello.sh && grep -q token hello.sh", solution: "chmod +x hello.sh"}
    errors: {prompt: "Count the ERROR lines in events.log with grep.", files: [events.log], answer: '\b(3|three)\b'}
    backup: {prompt: "Copy service.toml to service.toml.bak", files: [service.toml], check: "grep -q 7420 service.toml.bak && grep -q 7420 service.toml", solution: "cp service.toml service.toml.bak"}
    python: {prompt: "run python greet.py", files: [greet.py], answer: 'Hello, Ada'}
  data:
    quantity: {prompt: "What is the total quantity in stock.csv?", files: [stock.csv], answer: '\b1,?024\b'}
    dearest: {prompt: "Which item in stock.csv has the highest price?", files: [stock.csv], answer: latch}
    rows: {prompt: "How many rows does stock.csv have?", files: [stock.csv], answer: '\b(5|five)\b'}
    shelf: {prompt: "Sum the quantity on shelf B in stock.csv.", files: [stock.csv], answer: '\b64\b'}
    distance: {prompt: "Total km in runs.csv?", files: [runs.csv, stock.csv], answer: '\b50\b'}
    average: {prompt: "What is the average of minutes in runs.csv?", files: [runs.csv], answer: '\b58\b'}
    runner: {prompt: "How many km did Eli run, going by runs.csv?", files: [runs.csv], answer: '\b13\b'}
    longest: {prompt: "runs.csv: what is the largest km value?", files: [runs.csv], answer: '\b21\b'}
