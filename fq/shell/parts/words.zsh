# The classifier's vocabulary, in lower case and without apostrophes.

# What a line's first word can be. A later list overrides an earlier one.
typeset -gA _fq_openers=()
# How strongly any other word suggests a sentence: 1 for a topic, 2 to 4 for grammar.
typeset -gA _fq_weights=()

() {
  local -a words value

  # Verbs that name no common program.
  value=(verb) words=(
    abort accept access activate adapt add adjust allocate allow alter analyse analyze annotate answer
    append apply approve archive arrange ask assemble assign assume attach audit authenticate authorize
    automate avoid back backup begin benchmark bind block book boot bring browse build bump buy calculate
    call cancel capture change charge check checkout choose clarify clean cleanup clone close collect
    combine comment commit compile complete compose compute concatenate configure confirm connect
    construct copy count create crop customize deactivate debug decode decompress decrease decrypt
    deduplicate define delete deny deploy describe deselect design destroy detach detect determine
    diagnose dial discard disconnect discover divide do document downgrade download draft draw drop dry-run
    duplicate emit empty encode encrypt end enforce enroll ensure enter enumerate erase escape estimate
    evaluate examine exclude execute explain explore extend extract fetch figure fill filter finish fix
    flip flush follow force forget fork format forward freeze gather generate get give grab grant guess
    handle help hide highlight ignore implement improve include increase indent inform initialize
    initiate inject insert inspect interpret investigate invoke issue iterate keep label launch learn
    leave lint list listen load lock lookup lower manage map mark mask match measure merge migrate
    minify mirror modify monitor move multiply mute name navigate notify number obtain omit optimise optimize
    order organize output override overwrite pack package parse pause pay perform pick pin pipe
    place plan plot power prefix prepare prepend preserve pretty-print prevent preview process produce
    profile prompt proofread propose protect provide prune publish pull purge push put query quit raise
    reattach rebase rebuild receive recommend recompile reconfigure record recover recreate redirect redo
    reduce refactor reformat refresh regenerate register reinstall reject release reload remember remind
    remount remove render renew rent reorder repair rephrase replace replay reply report request require rerun
    rescan research reserve resolve restart restore restrict resume retrieve retry reverse revert review
    revoke rewrite roll rollback rotate run save scaffold scale scan schedule search see send serve setup
    share shorten show shrink shuffle shut sign simplify simulate skip slow solve speak specify speed
    spell squash stage start stash stop store stream submit subscribe substitute subtract suggest
    summarise summarize supply suppress swap switch synchronize tag take talk teach tell terminate text
    thank think throw tidy toggle trace track transfer transform translate treat trigger trim
    troubleshoot try turn tweak undo uninstall unload unlock unmask unmount unpack unregister unstage
    update upgrade upload use validate verify visit visualize wake walk want wipe work wrap
  )
  _fq_openers+=(${words:^^value})

  # Words that open a question or a remark.
  value=(talk) words=(
    actually after also am an any anything are arent before but can cannot cant could couldnt did didnt
    does doesnt dont every give good great had has hasnt have hello hey hi how hows i im in instead is
    isnt it its ive lets may maybe might must my need no nope not now oh ok okay on once only our perhaps
    please pls shall should shouldnt since so something sorry sure thanks that thats the then there
    theres these they this those using was wasnt we were whats when whens wheres whom whos whose why will
    with without wont would yeah yep you your youre
    como cómo cual cuál cuando cuándo cuántos donde dónde qué quién puedes muestra muéstrame busca explica
    arregla borra crea dime ayuda ayúdame quiero necesito hola por onde quais mostre explique você
    pourquoi quel quelle quels quelles où combien peux-tu pouvez-vous est-ce quest-ce montre montre-moi
    affiche trouve corrige supprime bonjour je wie warum wieso welche welcher wer wo kannst bitte ich
    zeig zeige finde erkläre lösche erstelle hallo perché cosa quali mostra mostrami trova spiega puoi
    hoe waarom welke toon jak dlaczego pokaż hur varför visa nasıl neden bagaimana tolong tại làm
    как что почему где какой какие сколько зачем покажи найди объясни исправь удали создай напиши помоги
    як чому що
  )
  _fq_openers+=(${words:^^value})

  # Commands that are also English words. Installed or not, only the rest of the line can tell.
  value=(word) words=(
    alias apropos as at bundle cat clear compare compress continue convert curl cut date declare diff
    disable display dump edit eject enable exit expand export factor file find finger fold for free go
    grep halt hash head history id identify if import install join just kill last less let limit link
    locate log login logout look mail make more mount open pass paste patch ping play print read reboot rename
    repeat reset resize return script select set shift shred shutdown size sleep sort source split ssh
    strip sum suspend sync tail tar test time top touch truncate type uncompress unhash unlink unset
    until unzip view wait watch what where which while who write yes zip
  )
  _fq_openers+=(${words:^^value})

  # Programs that people also use as a verb or a subject: `rm the old logs`, `docker won't start`.
  value=(tool) words=(
    apt awk aws bash brew cargo cd chmod chown cmake cp cron df docker du gcc gcloud gh git gzip helm
    java jq kubectl ln ls mv mypy mysql nginx node npm pip pnpm poetry ps psql pytest python python3 rg
    rm rmdir rsync ruff scp sed systemctl terraform tmux uv vim wget yarn zsh
    alias cat curl grep ssh tar touch
  )
  _fq_openers+=(${words:^^value})

  # Programs that take free text, so are commands even where they are missing. The last row is git, sudo,
  # cd, ls and docker, typed with a Russian keyboard layout still on.
  value=(text) words=(
    ack ag aichat aider banner claude codex cowsay doas echo espeak f figlet fq fq-agent gemini howdoi ip
    iptables jrnl llm logger lolcat man mkdir mods nft notify-send ollama opencode printf say sgpt
    sudo task timew tldr todo toilet trans ufw wall xargs
    пше ыгвщ св ды вщслук
  )
  _fq_openers+=(${words:^^value})

  # Topics: what requests are about, and the words that describe it.
  value=(1) words=(
    about above accessed account active address again ago alive already archive arguments available bad
    before below best better between big bigger biggest both branch branches broken bug bugs bytes called
    case changed changes characters code column columns command commands commits common compressed
    computer configuration connections containing contains content contents created current currently
    data database date day days dead default dependencies details different directories directory disk
    document documents duplicate duplicates empty ending entire entries environment error errors
    everything except executable existing extension failed failing fails fast faster file filename
    filenames files first folder folders format full function functions given good help hidden hour hours
    huge image images inactive including info information input inside installed instead issues item
    items just large larger largest last latest line lines link links list listening local location logs
    long longer longest machine many matching memory minutes missing modified month more most much
    multiple music name named names network new newer newest next now number numbers off old older oldest
    one only open option options order other out output over owned package packages path pattern
    permission permissions photos port ports previous process processes program project python random
    readable really recent recently recursively regular remote results running same screen script seconds
    server services settings several shell simple since single size slow slower small smaller smallest
    sorted space specific specified standard starting still string strings subdirectories sure symbolic
    symlinks system temporary terminal tests text thing things three through time today tomorrow too
    total two typo typos unique unused up usage used user users value values variable variables version
    very video week within without word words work working works wrong year yesterday
    archivos carpeta grandes fichiers dossier dateien ordner arquivos pasta bestanden pliki filer
  )
  _fq_weights+=(${words:^^value})

  # Grammar that commands use too: `mv a b`, `ip addr add x to y`, `make all`.
  value=(2) words=(
    a after all am and any as at be by can do each every for from get go has have here how i if in like
    need no not on or per so some than then to under us via vs want when where will with
    al con de del el en es est et la las le les lo los mi para por que se un una y au ce dans des du il ne
    pas pour sur une das dem den der die ein eine im ist mit und von zu alle da em os um uma che di non
    het een van niet na nie och att bir bu yang ini
  )
  _fq_weights+=(${words:^^value})

  # Grammar that is rare in a command.
  value=(3) words=(
    an another anything are arent because been being cannot cant could did didnt does doesnt dont had im
    into is isnt it its ive keeps me mean means mine my myself of our please should something that thats
    their them there these they this those using was we were what whats whether which who whose why wont
    would you your
    este esta estos está qué cómo todos todas mis moi mes mon cette ces tous sont mir mich meine mein
    diese diesem dieser dieses nicht sind bitte ich não meu meus questo questa tutti sono mijn deze
  )
  _fq_weights+=(${words:^^value} the 4)
}
