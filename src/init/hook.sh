# shellcheck shell=sh
# Written by `checkrein init --install`. Every hook reads this to find checkrein. Where that is
# missing or too old, a session's start installs it into the user's cache, from this source alone.
installer='' key='' source=''

# Only a session's start names the key under which its agent takes a notice.
agent=$1 notice_key=$2
folder=${XDG_CACHE_HOME:-$HOME/.cache}/checkrein/installed/$key

find_binary() {
    binary=$folder/checkrein && test -x "$binary" && return
    binary=checkrein && command -v checkrein >/dev/null 2>&1 && return
    binary=node_modules/.bin/checkrein && test -x "$binary" && return
    binary=.venv/bin/checkrein && test -x "$binary"
}

run_binary() {
    case $binary in */*) export CHECKREIN_FOLDER="${binary%/*}" ;; esac
    exec "$binary" hook --agent "$agent"
}

as_number() {
    rest=$1.0.0 number=0
    for _ in 1 2 3; do
        number=$((number * 1000 + ${rest%%[!0-9]*} + 0)) rest=${rest#*.}
    done
    echo "$number"
}

is_new_enough() {
    own=$("$binary" --version </dev/null 2>/dev/null) || return
    needed=$(sed -n 's/^[^#]*min-version *= *.\([0-9][0-9.]*\).*/\1/p' checkrein.toml 2>/dev/null)
    test "$(as_number "${own##* }")" -ge "$(as_number "${needed:-0}")"
}

is_installing() {
    { read -r pid <"$folder.lock" || { test -e "$folder.lock" && sleep 1 && read -r pid <"$folder.lock"; }; } 2>/dev/null &&
        kill -0 "$pid" 2>/dev/null
}

# It works outside the project, whose pinned Rust, Python or Node may be too old.
fetch() (
    # The project's own settings may name its registry.
    test ! -f .npmrc || cp .npmrc "$1"
    case $source in ./*) source=$PWD/$source ;; esac
    cd "$1" || exit
    case $installer in
    npm)
        # From version 12, npm must be allowed to take a URL.
        npm_config_allow_remote=all npm install --prefix . --no-save --ignore-scripts --no-audit --no-fund -- "$source"
        ;;
    pip)
        if command -v uv >/dev/null; then
            uv pip install --no-deps --only-binary :all: --target "$1" -- "$source"
        else
            python3 -m pip install --no-deps --only-binary :all: --target "$1" -- "$source"
        fi
        ;;
    git)
        case $source in
        *\#*)
            cargo install --locked --root "$1" --git "${source%\#*}" --rev "${source##*\#}" checkrein ||
                cargo install --locked --root "$1" --git "${source%\#*}" --branch "${source##*\#}" checkrein
            ;;
        *) cargo install --locked --root "$1" --git "$source" checkrein ;;
        esac
        ;;
    cargo) cargo install --locked --root "$1" --path "$source" ;;
    esac
)

# The package may hold a binary for each platform. The one that runs here is kept.
install() {
    work=$folder/work.$$
    mkdir -p "$work" && fetch "$work" &&
        find "$work" -type f \( -name checkrein -o -name checkrein.exe \) | while read -r found; do
            if test "$(head -c 2 "$found")" != '#!' && "$found" --version </dev/null 2>/dev/null; then
                cp "$found" "$folder/new" && mv -f "$folder/new" "$folder/checkrein" && break
            fi
        done
    rm -rf "$work"
}

if find_binary && { test -z "$notice_key" || is_new_enough; }; then
    run_binary
fi
if test -n "$notice_key" && mkdir -p "$folder" 2>/dev/null; then
    test ! -e "$folder.lock" || is_installing || rm -f "$folder.lock"
    if (set -C && echo $$ >"$folder.lock") 2>/dev/null; then
        # Another hook may have finished since we looked.
        { find_binary && is_new_enough; } || install >"$folder.log" 2>&1 </dev/null
        rm -f "$folder.lock"
    fi
fi
while is_installing; do sleep 1; done
if test -x "$folder/checkrein"; then
    binary=$folder/checkrein
    run_binary
fi
if test -n "$notice_key"; then
    printf '{"%s":"%s %s"}\n' "$notice_key" \
        'checkrein could not be installed from the source in .checkrein/hook.sh, so the hooks are off.' \
        "The cause is in checkrein/installed/$key.log in your cache folder (~/.cache). Fix it, and start a new session."
fi
exit 0
