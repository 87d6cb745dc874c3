#!/bin/sh
# Installs pinned tools for the tests, the demo and the linters. Each argument
# names a folder beside this script that holds a package.json and a lock file.
# Python tools that its requirements.txt pins go to a virtual environment.
# A tool that is already installed from the same lock file is left alone.
#
# The tools go to .tools in the checkout. If PICKET_TOOLS names another folder,
# they go there and .tools links to it, so that checkouts can share them.
set -eu

source=$(cd "$(dirname "$0")" && pwd)
link=$(dirname "$source")/.tools
mkdir -p "${PICKET_TOOLS:-$link}/bin"
tools=$(cd "${PICKET_TOOLS:-$link}" && pwd -P)
if [ -L "$link" ] || [ ! -e "$link" ]; then
	ln -sfn "$tools" "$link"
fi

new_enough() {
	"$1" -e 'const [major, minor] = process.versions.node.split(".").map(Number);
		process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' 2>/dev/null
}

if ! new_enough "$tools/bin/node"; then
	if new_enough node; then
		ln -sf "$(node -p process.execPath)" "$tools/bin/node"
	elif command -v micromamba >/dev/null; then
		echo "Installing Node 22 from conda-forge"
		micromamba create --quiet --yes --prefix "$tools/node" --override-channels --channel conda-forge 'nodejs>=22.19,<23'
		ln -sf "$tools/node/bin/node" "$tools/bin/node"
	else
		echo "Pi needs Node 22.19 or later, and PATH has $(node --version 2>/dev/null || echo none)." >&2
		echo "Install a newer Node, or install micromamba and this will fetch one for you." >&2
		exit 1
	fi
fi

install_python() {
	requirements=$source/$1/requirements.txt
	venv=$tools/$1/venv
	if [ ! -f "$requirements" ] || cmp -s "$requirements" "$venv/requirements.txt"; then
		return
	fi
	echo "Installing the Python tools of $1"
	# The system's Python comes first, since the tests also run it as another user.
	if ! PATH="/usr/bin:$PATH" python3 -m venv --clear "$venv"; then
		echo "The tests that need these tools will be skipped. Install python3-venv to run them." >&2
		return
	fi
	"$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --requirement "$requirements"
	cp "$requirements" "$venv"
}

for name; do
	install_python "$name"
	installed=$tools/$name/installed-lock.json
	if cmp -s "$source/$name/package-lock.json" "$installed"; then
		continue
	fi
	echo "Installing $name"
	mkdir -p "$tools/$name"
	cp "$source/$name/package.json" "$source/$name/package-lock.json" "$tools/$name"
	(cd "$tools/$name" && PATH="$tools/bin:$PATH" npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
	cp "$source/$name/package-lock.json" "$installed"
done
