# More errands that the prompts were tuned on. Model-written; errand.py describes the keys.
files:
  Dockerfile: "FROM node:20-alpine\nWORKDIR /srv\nCOPY . .\nEXPOSE 3117\nCMD [\"node\", \"server.js\"]\n"
  pyproject.toml: "[project]\nname = \"heron\"\nversion = \"0.4.2\"\nrequires-python = \">=3.10\"\n"
  recipe.md: "# Flatbread\n\n- 350 g flour\n- 200 ml water\n- salt\n\nBake for 18 minutes at 230 degrees.\n"
  contacts.txt: "Ines: ines@harbor.example\nTomas: tomas@kiln.example\n"
  lib/limits.js: "const PAGE_SIZE = 25;\nconst MAX_UPLOAD_MB = 64;\nmodule.exports = { PAGE_SIZE, MAX_UPLOAD_MB };\n"
  parity.py: "def is_even(n):\n    return n % 2 == 1\n"
  requirements.txt: "flask==3.0.0\nrequests==2.31.0\n"
  app.json: "{\n  \"theme\": \"light\",\n  \"fontSize\": 14\n}\n"
  letter.txt: "Dear Mr Smith,\n\nYour parcel arrives on Monday.\n\nRegards\n"
  check.py: "print(37 * 41)\n"
  names.txt: "Uma\nBo\nKai\nAl\nZed\nMo\nIvy\n"
  orders.csv: "id,customer,status,total\n1,Noor,paid,45\n2,Liam,open,130\n3,Noor,paid,72\n4,Sana,paid,18\n5,Liam,paid,260\n6,Sana,open,91\n7,Noor,open,33\n"
  weather.csv: "day,city,temp,rain_mm\n1,Oslo,4,12\n2,Oslo,6,0\n1,Rome,17,3\n2,Rome,21,0\n1,Lima,22,1\n"
errands:
  general:
    planet: {prompt: "Which planet is the largest in the solar system?", answer: Jupiter}
    bits: {prompt: "How many bits are in a byte?", answer: '\b(8|eight)\b', files: [parity.py]}
    dns: {prompt: "what does DNS stand for", answer: Domain Name System}
    hidden: {prompt: "How can I list hidden files with ls?", answer: '-l?a', files: [recipe.md]}
    sum: {prompt: "What is 17 + 25?", answer: '\b42\b'}
  file:
    base-image: {prompt: "What base image does the Dockerfile use?", files: [Dockerfile], answer: "node:20-alpine"}
    python: {prompt: "Which Python version does pyproject.toml require?", files: [pyproject.toml, parity.py], answer: '3\.10'}
    baking: {prompt: "How long do I bake the bread in recipe.md?", files: [recipe.md], answer: '\b18\b'}
    email: {prompt: "Look up the email of Tomas in contacts.txt", files: [contacts.txt], answer: 'tomas@kiln\.example'}
    upload: {prompt: "what's the upload limit in lib/limits.js?", files: [lib/limits.js], answer: '\b64'}
  edit:
    parity:
      prompt: "is_even in parity.py returns the wrong result. Please fix it."
      files: [parity.py]
      check: "python -c 'from parity import *; assert is_even(4) and not is_even(7)'"
      solution: "sed -i 's/== 1/== 0/' parity.py"
    dependency:
      prompt: "Add numpy to requirements.txt"
      files: [requirements.txt]
      check: "grep -q '^numpy' requirements.txt && grep -qx flask==3.0.0 requirements.txt && grep -qx requests==2.31.0 requirements.txt"
      solution: "echo numpy >> requirements.txt"
    theme:
      prompt: "Switch the theme in app.json to dark."
      files: [app.json]
      check: "python -c 'import json; assert json.load(open(\"app.json\")) == {\"theme\": \"dark\", \"fontSize\": 14}'"
      solution: "sed -i s/light/dark/ app.json"
    day:
      prompt: "letter.txt says Monday, but it should say Thursday. Update it."
      files: [letter.txt]
      check: "grep -q 'arrives on Thursday' letter.txt && grep -q Smith letter.txt && ! grep -q Monday letter.txt"
      solution: "sed -i s/Monday/Thursday/ letter.txt"
    ignore: {prompt: "Create a .gitignore that ignores node_modules", check: "grep -q '^/\\?node_modules' .gitignore", solution: "echo node_modules > .gitignore"}
  command:
    run: {prompt: "Execute check.py with python. What number comes out?", files: [check.py], answer: '\b1,?517\b'}
    lines: {prompt: "Use wc to count the lines in names.txt", files: [names.txt], answer: '\b(7|seven)\b'}
    move: {prompt: "Move letter.txt into the lib folder.", files: [letter.txt, lib/limits.js], check: "grep -q Smith lib/letter.txt && ! test -e letter.txt", solution: "mv letter.txt lib"}
    sort: {prompt: "Sort names.txt and save the result as sorted.txt", files: [names.txt], check: "test \"$(xargs < sorted.txt)\" = 'Al Bo Ivy Kai Mo Uma Zed'", solution: "sort names.txt > sorted.txt"}
    archive: {prompt: "Pack the lib folder into lib.tar.gz", files: [lib/limits.js], check: "tar tzf lib.tar.gz | grep -q limits.js", solution: "tar czf lib.tar.gz lib"}
  data:
    revenue: {prompt: "Add up the total column in orders.csv.", files: [orders.csv], answer: '\b649\b'}
    open: {prompt: "How many orders in orders.csv have the status open?", files: [orders.csv], answer: '\b(3|three)\b'}
    customer: {prompt: "How much has Noor ordered in total? See orders.csv", files: [orders.csv], answer: '\b150\b'}
    warm: {prompt: "What is the mean temp in weather.csv?", files: [weather.csv], answer: '\b14\b'}
    rain: {prompt: "weather.csv: how much rain fell altogether?", files: [weather.csv, orders.csv], answer: '\b16(\b|mm)'}
