# shellcheck shell=bash
# Completion for cgperf. Commands, options and names come from the cgperf that is being called.

# The values of a key in `cgperf list`. Names are untrusted, so only plain ones are offered.
_cgperf_names() {
	"$1" list "$2" --format json 2>/dev/null |
		LC_ALL=C sed -nE "s|.*\"$3\": \"([-+./0-9:@A-Z_a-z]+)\".*|\1|p"
}

# The words that may follow the option which this line of --help describes.
_cgperf_values() {
	case $2 in
	*--event=*) _cgperf_names "$1" events name ;;
	*--metrics=*) _cgperf_names "$1" metrics name && _cgperf_names "$1" groups name ;;
	*--cgroup=*) _cgperf_names "$1" cgroups cgroup ;;
	*--container=* | *--pod=* | *--namespace=* | *--unit=* | *--image=*)
		local label=${2#*--}
		_cgperf_names "$1" cgroups "${label%%=*}"
		;;
	*--scrape-user=*) compgen -u ;;
	*--pid=*) (cd /proc && echo [0-9]*) ;;
	*--format=*) LC_ALL=C sed -E 's/.*FORMAT +//; s/\(the default\)|,| or / /g' <<<"$2" ;;
	*--group-by=*) echo container pod namespace unit image kind qos runtime ;;
	esac
}

_cgperf() {
	local cur prev words cword split help line head=''
	_init_completion -s -n : || return
	local program=${words[0]}

	if ((cword == 1)); then
		help=$("$program" --help 2>/dev/null | LC_ALL=C sed -nE 's/^  ([a-z]+)  .*/\1/p')
		mapfile -t COMPREPLY < <(compgen -W "$help --help --version" -- "$cur")
		return
	fi
	for ((line = 2; line < cword; line++)); do
		[[ ${words[line]} == -- ]] && _command_offset $((line + 1)) && return
	done
	help=$(ARGP_HELP_FMT=rmargin=2000,opt-doc-col=80 "$program" "${words[1]}" --help 2>/dev/null)

	line=
	[[ $prev =~ ^--?[[:alpha:]][-[:alpha:]]*$ ]] && line=$(LC_ALL=C grep -E -m1 "^ +($prev, --[-a-z]+|(-., )?$prev)=" <<<"$help")
	case $line in
	*=DIR\ *) _filedir -d ;;
	*[=\|]FILE\ * | *=SOURCE\ * | *--socket=*) _filedir ;;
	?*)
		[[ $cur == *,* ]] && head=${cur%,*},
		mapfile -t COMPREPLY < <(compgen -P "$head" -W "$(_cgperf_values "$program" "$line")" -- "${cur##*,}")
		__ltrim_colon_completions "$cur"
		;;
	*)
		$split && return
		if [[ ${words[1]} == list && $cur != -* ]]; then
			help='events metrics groups cgroups'
		elif [[ ${words[1]} =~ ^(blame|top|why)$ && $cur != -* ]]; then
			help=$(_cgperf_names "$program" cgroups container && _cgperf_names "$program" cgroups unit)
		else
			help=$(LC_ALL=C sed -nE 's/^ {2,6}(-., )?(--[-a-z]+).*/\2/p' <<<"$help")
		fi
		mapfile -t COMPREPLY < <(compgen -W "$help" -- "$cur")
		;;
	esac
}

complete -F _cgperf cgperf
