#!/usr/bin/env bash
# Every link between the pages leads to a file, and to a heading in it.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$BALLAST_SOURCE" || exit
pages=(*.md docs/*.md examples/README.md)

prose() {
    awk '/^ *```/ { code = !code; next } !code' "$1"
}

# As GitHub makes them from headings.
anchors() {
    prose "$1" | sed -nE '/^#+ / { s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p }'
}

links() {
    prose "$1" | grep -oE '\]\([^) ]+\)' | sed -E 's/^..(.*).$/\1/; /^[a-z]+:/d'
}

broken_links() {
    local page link target
    for page; do
        while read -r link; do
            target=$(dirname "$page")/${link%%#*}
            [[ $link != \#* ]] || target=$page
            if [[ ! -e $target ]] ||
                { [[ $link == *\#* ]] && ! grep -qxFe "${link#*#}" <(anchors "$target"); }; then
                echo "$page: $link"
            fi
        done < <(links "$page")
    done
}

no_link_is_broken() {
    set +x
    diff /dev/null <(broken_links "${pages[@]}")
}

broken_links_are_noticed() {
    cd "$scratch"
    printf '%s\n' '# A page, too' '[a](#a-page-too) [b](page.md#gone) [c](gone.md) [d](page.md)' >page.md
    diff <(printf 'page.md: %s\n' page.md#gone gone.md) <(broken_links page.md)
}

the_readme_lists_every_page() {
    local page
    for page in docs/*.md; do
        grep -qE "^\|.*\]\($page\)" README.md
    done
}

check "no link is broken" no_link_is_broken
check "a broken link or anchor is noticed" broken_links_are_noticed
check "the README lists every page" the_readme_lists_every_page
finish
