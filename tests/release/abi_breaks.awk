# usage: awk -f abi_breaks.awk ABIDW_OF_THE_RELEASE ABIDIFF_REPORT
# Prints each line of the report that is not known to be harmless. A suppression could not do this:
# one that lets a struct gain a field hides the struct's other changes too.
BEGIN {
    FS = "'"
    # Only the library allocates these, and none is a field of another.
    split("ballast_attempt ballast_dependency ballast_event ballast_http_response ballast_problem",
          names, " ")
    for (i in names)
        may_grow[names[i]] = 1
}

function number_after(words) {
    return substr($0, index($0, words) + length(words)) + 0
}

# Where each struct's `reserved` began.
FNR == NR {
    if (/<class-decl name=/)
        struct = $2
    else if (/<data-member /)
        offset = $4
    else if (/<var-decl name='reserved'/)
        reserved_at[struct] = offset + 0
    next
}

/^$/ || /^[A-Z].* summary: / { next }

# A line is about the nearest type or function that is named above it and further left.
{
    indent = match($0, /[^ ]/)
    while (depth && indents[depth] >= indent)
        depth--
    subject = depth ? subjects[depth] : "library"
}

function descend(name) {
    indents[++depth] = indent
    subjects[depth] = name
}

/^ *(underlying type )?'(struct|enum) [a-z_]+' changed:$/ {
    descend(substr($2, index($2, " ") + 1))
    next
}
/^ *\[C\] .* has some sub-type changes:$/ {
    match($2, /[a-z_0-9]+\(/)
    descend(substr($2, RSTART, RLENGTH - 1))
    next
}
/^ *type '.*' of '[a-z_]+::reserved' changed:$/ {
    descend("reserved")
    next
}

# These only lead to details.
/^ *(return type|parameter [0-9]+ of type '.*'|type '.*' of '.*') changed:$/ { next }
/^ *in (pointed to|unqualified underlying) type '.*':$/ { next }
/^ *[0-9]+ (functions? with some sub-type change|data member (insertion|deletion)s?):$/ {
    heading = $0
    next
}
/^ *(there are data member changes:|type size hasn't changed)$/ || /reported earlier$/ { next }

# `reserved` may shrink, move or go. The struct's size is judged by itself.
subject == "reserved" || /^ *'uint64_t reserved\[[0-9]+\]'/ { next }
/^ *and offset changed / && subjects[depth + 1] == "reserved" && indents[depth + 1] == indent {
    next
}

/^ *type size changed from / && subject in may_grow &&
    number_after(" to ") > number_after(" from ") { next }

# abidiff words a new field and a lost one alike, under different headings.
/^ *'.*', at offset [0-9]+ / && heading ~ /insertion/ {
    if (subject in may_grow ||
        (subject in reserved_at && number_after("at offset ") >= reserved_at[subject]))
        next
}

{ print subject ": " substr($0, indent) }
