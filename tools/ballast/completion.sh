# shellcheck shell=bash
# Bash completion for ballast. Commands, flags, keys and names come from the command itself.

# Adds those of the lines on standard input that start with $1, quoted for the shell.
_ballast_offer() {
    local line
    while IFS= read -r line; do
        [[ $line == "$1"* ]] && printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "$line"
    done
}

# With no reply, bash completes file names.
_ballast_files() {
    compopt -o default 2>/dev/null
}

_ballast_dependencies() {
    local program=$1 file='' i
    for ((i = 2; i < ${#COMP_WORDS[@]}; i++)); do
        if [[ ${COMP_WORDS[i]} == --config ]]; then
            [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
            file=${COMP_WORDS[i + 1]-}
            break
        fi
        [[ ${COMP_WORDS[1]} == check && -f ${COMP_WORDS[i]} ]] && file=${COMP_WORDS[i]}
    done
    file=${file/#\~\//$HOME/}
    # Names are the lines that are not indented, but for the last, which is the summary.
    [[ -f $file ]] && "$program" check -- "$file" 2>/dev/null | sed '$d' | grep '^[^ ]'
}

_ballast() {
    local program=${1/#\~\//$HOME/} word=$2 flag=$3 command=${COMP_WORDS[1]} help
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _ballast_offer "$word" < <("$program" --help | awk '/^  / { print $1 }
            END { print "--help"; print "--version" }')
        return 0
    fi
    # Bash splits --flag=value at the sign.
    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    help=$("$program" "$command" --help 2>/dev/null | grep '^  -')

    case $flag in
    --set | --vs)
        _ballast_offer "$word" < <("$program" check --keys | awk '{ print $1 "=" }')
        compopt -o nospace 2>/dev/null
        ;;
    --dep) _ballast_offer "$word" < <(_ballast_dependencies "$program") ;;
    --scenario)
        _ballast_offer "$word" < <(printf '%s\n' steady flaky blip outage hang overload brownout \
            surge slowdown mix herd replica restart tail route tenant all)
        ;;
    --format) _ballast_offer "$word" < <(printf '%s\n' ballast nginx envoy caddy haproxy alb traefik) ;;
    -X | --request) _ballast_offer "$word" < <(printf '%s\n' GET HEAD POST PUT PATCH DELETE) ;;
    *)
        local takes=" $flag(, --[a-z-]+)? ([A-Z']+)"
        if [[ $flag =~ ^-[a-zA-Z-]+$ && $help =~ $takes ]]; then
            [[ ${BASH_REMATCH[2]} == FILE ]] && _ballast_files
        elif [[ $word == -* ]]; then
            _ballast_offer "$word" < <(grep -oE '^  (-[-a-zA-Z]+, )?--[-a-z]+' <<<"$help" |
                grep -oE -- '--[-a-z]+')
        elif [[ $command == check || $command == tune ]]; then
            _ballast_files
        fi
        ;;
    esac
    return 0
}

complete -F _ballast ballast
