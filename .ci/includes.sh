#!/usr/bin/env bash
# usage: .ci/includes.sh [TREE]
# Checks that includes point one way, between folders and between files, and that the core includes
# nothing that belongs to the network.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"
export LC_ALL=C

# What each folder holds, from the lowest layer up. A layer may include those to its left. Names
# with no "<" between them know nothing of each other, and "*" is the files that are not named.
layers='
.              lib < tools
lib            core < http fleet < config < registry
lib/core       base < limiter breaker retry concurrency balance metrics context < guard < report wait
lib/core/guard * < chain < chain.c
lib/http       message < body < curl < fallback < client < call < transfer < loop perform *
tools/ballast  * < common < trace < sim < show < check fetch simulate tune < main.c
'
network='^(sys/(socket|un|e?poll|select|event[a-z]*|timerfd)|poll|netdb|ifaddrs)\.h$'
network+='|^(net|netinet|arpa|curl|hiredis)/|^ballast/(http|curl|fleet|config|registry)[a-z_]*\.h$'
# lib/core/wait blocks on a descriptor of the program's, and needs these two for it.
waiting='^lib/core/wait/.*:(poll|sys/eventfd)\.h$'

faults=0
fault() {
    echo "$*" >&2
    faults=$((faults + 1))
}

declare -A rank order
while read -r folder list; do
    [[ $folder ]] || continue
    order[$folder]=$list level=0
    read -ra names <<<"$list"
    for name in "${names[@]}"; do
        if [[ $name == '<' ]]; then level=$((level + 1)); else rank[$folder/$name]=$level; fi
    done
done <<<"$layers"

# check_layers WHERE FROM TO: the order that counts is that of the folder where the two paths part.
check_layers() {
    local folder=. from=$2 to=$3
    while [[ $from == */* && ${from%%/*} == "${to%%/*}" ]]; do
        folder=$folder/${from%%/*} from=${from#*/} to=${to#*/}
    done
    folder=${folder#./}
    [[ $from == */* || ${rank[$folder/$from]-} ]] || from='*'
    [[ $to == */* || ${rank[$folder/$to]-} ]] || to='*'
    from=$folder/${from%%/*} to=$folder/${to%%/*}
    if [[ $from == "$to" ]]; then
        return
    elif [[ ! ${rank[$from]-} || ! ${rank[$to]-} ]]; then
        fault "$1: includes $3, but .ci/includes.sh gives no order for $from and $to"
    elif ((${rank[$from]} <= ${rank[$to]})); then
        fault "$1: includes $3, which is not in a lower layer (${order[$folder]})"
    fi
}

includes=$(grep -rnE --include='*.[ch]' '^ *# *include *["<]' lib tools/ballast |
    sed -E 's/ *# *include *(["<])([^">]*).*/\1:\2/' | sort)
edges=()
while IFS=: read -r file line quote header; do
    if [[ $file == lib/core/* && $header =~ $network && ! $file:$header =~ $waiting ]]; then
        fault "$file:$line: includes $header, but the core has no sockets and no poller"
    elif [[ $header == *../* ]]; then
        fault "$file:$line: includes $header; name it from lib/ or tools/ballast/ instead"
    elif [[ $quote == '"' ]]; then
        # A header in none of these is one that the build writes.
        for found in {"${file%/*}",tools/ballast,lib}/"$header"; do
            [[ -f $found ]] || continue
            check_layers "$file:$line" "$file" "$found"
            edges+=("${file%.?} ${found%.?}") # a .c and its .h are one
            break
        done
    fi
done <<<"$includes"

if ! loops=$(printf '%s\n' "${edges[@]}" | tsort 2>&1 >/dev/null); then
    fault "$(sed -e 's/.*contains a loop:/These include each other in a cycle:/' \
        -e 's/^tsort: /    /' <<<"$loops")"
fi
((faults == 0)) && echo "All ${#edges[@]} includes point one way."
