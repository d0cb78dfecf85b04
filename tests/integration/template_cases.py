"""Templates for the comparison with Go: ordinary ones, and a generator that calls each function on typed arguments."""

import json

ORDINARY = r"""
{"text":"{{ .Kind }} on {{ .NodeName }} at {{ .StartTime }}, {{ .EndTime }} {{ .EndTime.IsZero }}"}
{{ .Pods }} {{ .NodeLabels }} {{ .IsManaged }} {{ .NodeLabels.pool }} {{ .NodeLabels.none }} [{{ index .NodeLabels "none" }}]
{"text":"[{{ env "CLUSTER" }}] {{ expandenv "$CLUSTER/${CLUSTER}x $NONE." }} {{ .Region | default "unknown" }}"}
{{ regexReplaceAll "^ip-(\\d+)-(\\d+).*" .NodeName "${1}.${2} $$ $9 $1x" }} {{ regexReplaceAll "(?P<n>\\d+)" "a12" "<$n>" }}
{{ dateInZone "Mon 2 Jan 2006 15:04 MST" .StartTime "America/New_York" }} {{ .StartTime | date "2006-01-02" }}
{{ define "pod" }}* {{ . | upper }}{{ "\n" }}{{ end }}{{ range .Pods }}{{ template "pod" . }}{{ end }}
{{ block "b" .Kind }}<{{ . }}{{ $ }}>{{ end }}{{ define "none" }}{{ . }}{{ end }}{{ template "none" }}
{{ define "down" }}{{ if gt . 0 }}{{ . }}{{ template "down" sub . 1 }}{{ end }}{{ end }}{{ template "down" 3 }}
{{ printf "%.2f|%5.1f|%-8s|%08.3f|%+d|%x|%q|%5t|%e|%v" 3.14159 2.5 "ab" -1.5 7 255 "a\"b" true 1234.5 1e21 }}
{{ printf "%d %s" "a" }} {{ printf "%s" 1 2 }} {{ printf "%[2]s %[1]s" "a" "b" }} {{ printf "%*d|%.*f|100%%" 4 2 1 2.55 }}
{{ 1.5 }} {{ 1e3 }} {{ 2.0 }} {{ 0x1F }} {{ 017 }} {{ 1_000 }} {{ 'a' }} {{ -3 }} {{ .5 }} {{ 1000000.0 }} {{ 0.00001 }}
{{ divf (len .Pods) 7 | mulf 100 | printf "%.1f%%" }} {{ addf 0.1 0.2 }} {{ subf 1000.1 1000 }} {{ round 2.345 2 }}
a {{- /* }} */ -}} b {{- 3 -}} c {{-3}} {{ "\u00e9\x41\101\t" }} {{ `a\n` }}
{{ range $i, $p := .Pods }}{{ if $i }}, {{ end }}{{ $i }}={{ $p }}{{ . }}{{ $.Kind }}{{ end }}
{{ range $k, $v := .NodeLabels }}{{ $k }}={{ $v }};{{ end }}{{ range list }}x{{ else }}none{{ end }}
{{ range until 9 }}{{ if eq . 2 }}{{ continue }}{{ end }}{{ if gt . 4 }}{{ break }}{{ end }}{{ . }}{{ end }}
{{ if eq .Kind "A" "B" }}1{{ else if and .Pods (not .Region) }}2{{ else }}3{{ end }}{{ and .Region (index .Pods 9) }}
{{ with .Region }}{{ . }}{{ else }}{{ .Kind }}{{ end }}{{ with $x := .NodeLabels }}{{ .pool }}{{ $x.pool }}{{ end }}
{{ $n := 0 }}{{ range .Pods }}{{ $n = add $n 2 }}{{ end }}{{ $n }}{{ if $m := len .Pods }}{{ $m }}{{ end }}
{{ if false }}{{ .NoSuchField }}{{ genCA "a" 1 }}{{ upper 1 2 }}{{ end }}fine
{{ dict "text" .Description "pods" .Pods "at" .StartTime "n" 1.5 "none" nil | toJson }}
{{ dict "a" (list 1 (dict)) "b" (list) "c" "<&>" | toPrettyJson }} {{ toRawJson .Description }}
{{ $d := dict }}{{ range .Pods }}{{ $_ := set $d (splitList "-" . | first) true }}{{ end }}{{ keys $d | sortAlpha }}
{{ (split "." .NodeName)._0 }} {{ (fromJson "{\"a\":{\"b\":[1,2.5,1e9]}}").a.b }} {{ .Pods | join ", " | quote }}
{{ .StartTime.Unix }} {{ .StartTime.Month }} {{ .StartTime.Weekday }} {{ .StartTime.UTC.Format "2006-01-02T15:04:05Z07:00" }}
{{ (.StartTime.Add 90000000000).Sub .StartTime }} {{ (.StartTime.Sub (toDate "2006-01-02" "2026-03-01")).Hours }}
{{ printf "%02d %s %v" .StartTime.Month .StartTime.Weekday .StartTime.Location }} {{ .StartTime.AddDate 0 11 28 }}
{{ .StartTime.Truncate 3600000000000 }} {{ .StartTime.Round 1000000000 }} {{ .StartTime.After .EndTime }}
{{ html .Description }} {{ js .Description }} {{ urlquery .Description 1 }} {{ print 1 2 "a" 3 }}{{ println 1 "a" }}
{{ ternary "a" "b" .IsManaged }} {{ coalesce .Region 0 "x" }} {{ empty .Pods }} {{ index .Pods 1 }} {{ len .NodeName }}
{{ typeOf 1 }} {{ kindOf .Pods }} {{ kindIs "string" .Kind }} {{ typeIs "float64" 1.5 }} {{ typeIsLike "int" 1 }} {{ hello }}
""".strip().splitlines()  # noqa: E501

REFUSED = [
    "{{ .NoSuchField }}",
    "{{ nosuch }}",
    '{{ fail "no" }}',
    "{{ index .Pods 3 }}",
    "{{ div 1 0 }}",
    '{{ mustToDate "2006" "x" }}',
    '{{ mustDateModify "x" .StartTime }}',
    '{{ mustFromJson "{" }}',
    '{{ mustRegexMatch "(" "a" }}',
    '{{ regexFind "(" "a" }}',
    '{{ template "none" }}',
    '{{ range "text" }}{{ end }}',
    "{{ if 1 }}",
    "{{ $x }}",
    '{{ "\\q" }}',
]

# Of each function, the types of its arguments and of its result. A star repeats the one before.
# s text, a ASCII text, i integer, n small count, f float, b boolean, l list, d dictionary, t time, x anything.
# Capitals are texts of a kind.
_SIGNATURES = """
s>s upper lower title untitle trim b64enc b32enc sha1sum sha256sum adler32sum regexQuoteMeta urlquery html js
a>s nospace initials swapcase snakecase kebabcase camelcase
P>s base dir clean ext osBase osDir osClean osExt
P>b isAbs osIsAbs
B>s b64dec
E>s b32dec
ss>s trimAll trimall trimPrefix trimSuffix
ss>b contains hasPrefix hasSuffix lt le gt ge eq ne
ia>s trunc abbrev wrap
nia>s substr abbrevboth
iaa>s wrapWith
ns>s repeat indent nindent
sss>s replace
ssn>s plural
x*>s quote squote cat print println
x>s toString toJson toRawJson toPrettyJson mustToJson mustToRawJson mustToPrettyJson kindOf
x>b empty not
x*>b all any
xx>b deepEqual
xx>x default and or
x*>x coalesce
xxb>x ternary
ss>l splitList
ss>x split
sis>x splitn
sl>s join
l>l toStrings sortAlpha reverse uniq compact rest initial mustReverse mustUniq mustCompact mustRest mustInitial
l>x first last mustFirst mustLast
l>i len
lx>l append push prepend without mustAppend mustPush mustPrepend mustWithout
xl>b has mustHas
lnn>x slice mustSlice
l*>l concat
nl>l chunk mustChunk
x*>l list tuple
KxKx>d dict
dK>x get
dK>b hasKey
dKx>d set
dK>d unset pick omit
Kdd>l pluck
dd>d merge mergeOverwrite mustMerge mustMergeOverwrite
d>d deepCopy mustDeepCopy
Kxd>x dig
J>x fromJson mustFromJson
Rs>b regexMatch mustRegexMatch
Rs>s regexFind mustRegexFind
Rsi>l regexFindAll regexSplit mustRegexFindAll mustRegexSplit
RsS>s regexReplaceAll regexReplaceAllLiteral mustRegexReplaceAll mustRegexReplaceAllLiteral
N>i int atoi
N>x int64 toDecimal add1
NN>x add sub mul div mod max min biggest
N>f float64 floor ceil add1f
NN>f addf subf mulf divf maxf minf
fn>f round
ii>b lt le gt ge eq ne
ff>b lt ge eq
i>l until
iii>l untilStep
i*>s seq
Fx>s printf
Lt>s date
LtZ>s dateInZone date_in_zone
t>s htmlDate unixEpoch
tZ>s htmlDateInZone
Dt>t dateModify date_modify mustDateModify must_date_modify
D>s durationRound
N>s duration
"""
SIGNATURES = [
    (name, *line.split()[0].split(">")) for line in _SIGNATURES.strip().splitlines() for name in line.split()[1:]
]

_ASCII = ["", "a", "-", " ", "Hello World", "HTTPServer2xx", "spot_itn-Event 12", " a  b ", "m6i.large", "oneTwoThree"]
_ASCII += ["NO_HTTPS", "a.b,c-d", "http2", "eu-west-1a", "it's a long line of several short words", "__x__y_", "A1B2"]
_TEXTS = {
    "a": _ASCII,
    "s": [*_ASCII, "Ünïcode ñ", "line\nbreak\n", 'a "q" \\ <b>&', "日本 語", "tab\there"],
    "P": ["", "/", "a", "/a/b.txt", "a/b/", "a//b/../c.tar.gz", "../x", "./.rc", "/.."],
    "B": ["", "aGVsbG8=", "aGk=", "YWJj", "a!b=", "YWJjZA=="],
    "E": ["", "NBSWY3DP", "NBUQ====", "nb"],
    "K": ["a", "b", "pool"],
    "J": ['{"a":[1,2.5,null],"b":{"c":true}}', "[]", '"x"', "12345678", "1e-7", "{"],
    "R": ["a", "[a-z]+", r"\d+", "", "^", r"\b", "(?i)(h)(t*)", "x*", r"[-_ .]", "(?P<n>.)$", r"\s*"],
    "S": ["", "-", "$1", "${1}x", "$1x", "$n", "$$", "$", "<$0>", "${"],
    "F": [
        "%v",
        "%s",
        "%d",
        "%q",
        "%5v|",
        "%-6s|",
        "%05d",
        "%.2f",
        "%8.3f|",
        "%+d",
        "%x",
        "%X",
        "%t",
        "%e",
        "%g",
        "%.3s",
        "%#x",
        "%o",
        "%b",
        "%c",
        "%.3d",
        "%6.2v|",
        "%U",
    ],
    "L": [
        "2006-01-02T15:04:05Z07:00",
        "Jan _2 3:04PM",
        "Monday, January 2 06",
        "15:04:05.000 MST",
        "-0700 002",
        "05.999999",
        "x1y2",
    ],
    "Z": ["UTC", "Local", "Europe/Berlin", "Asia/Kolkata", "America/Los_Angeles", "Nowhere/Special", "Asia/Dubai"],
    "D": ["1h", "-90m", "2400h", "1.5s", "250ms", "0", "soon", "9000h30m"],
}
_OTHERS = {
    "n": ["0", "1", "2", "3", "7"],
    "i": ["0", "1", "2", "3", "5", "8", "12", "-1", "-4"],
    "f": ["0.5", "2.0", "-1.25", "3.14159", "1e6", "123456.789", "0.001"],
    "b": ["true", "false", ".IsManaged"],
    "l": ["(list)", "(list 1 2 2 3)", '(list "b" "" "a")', "(list 0 1.5 true (list 1))", "(deepCopy .Pods)"],
    "d": ["(dict)", '(dict "a" 1 "b" "")', '(dict "a" (dict "x" 1) "pool" "p")', '(dict "a" (dict "y" 2) "b" 3)'],
    "t": [
        ".StartTime",
        '(toDate "2006-01-02" "2026-07-31")',
        '(toDate "2006-01-02T15:04:05Z07:00" "2025-12-31T23:59:58.5+02:00")',
        '(toDate "Jan 2, 06 at 3:04pm" "Feb 28, 24 at 12:30am")',
        '(toDate "2006-01-02" "2026-02-30")',
    ],
}
_OTHERS["N"] = [*_OTHERS["i"], *_OTHERS["f"], '"42"', '"010"', '"7.0"', '"2.5"', '"x"', "true", "(int64 3700)"]


def value(random, kind, depth):
    kind = random.choice("sifbld") if kind == "x" else kind
    makers = [each for each in SIGNATURES if each[2] == kind]
    if depth > 0 and makers and random.random() < 0.4:
        return f"({call(random, random.choice(makers), depth - 1)})"
    if kind in _TEXTS:
        return json.dumps(random.choice(_TEXTS[kind]), ensure_ascii=False)
    return random.choice(_OTHERS[kind])


def call(random, signature, depth):
    name, kinds, _ = signature
    kinds = kinds[0] * random.randint(1, 3) if kinds.endswith("*") else kinds
    *others, last = (value(random, kind, depth) for kind in kinds)
    return " ".join([last, "|", name, *others] if random.random() < 0.3 else [name, *others, last])


def generated(random, each):
    """That many for each function."""
    return ["{{ " + call(random, signature, depth=2) + " }}" for signature in SIGNATURES for _ in range(each)]
