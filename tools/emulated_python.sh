#!/bin/sh
# Makes FOLDER/python, which runs under QEMU: `emulated_python.sh aarch64|nehalem FOLDER PYTHON`.
# Needs an x86-64 Debian with the package qemu-user. PYTHON has pip, and the tests' packages.
set -eu
mkdir -p "$2"
root=$(cd "$2" && pwd)
command -v qemu-aarch64 >/dev/null || { echo "Install qemu-user first." >&2; exit 1; }

if [ "$1" = nehalem ]; then
    packages=$("$3" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    run="qemu-x86_64 -cpu Nehalem -0 '$root/python' '$(realpath "$3")'"
    home=$("$3" -c 'import sys; print(sys.base_prefix)')
else
    # Debian's Python for ARM, unpacked here. The system's own package lists are left alone.
    mkdir -p "$root/lists/partial" "$root/archives/partial"
    : >"$root/status"
    apt="apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache=$root"
    apt="$apt -o Dir::State::Lists=$root/lists -o Dir::State::status=$root/status"
    $apt update
    $apt install --yes --download-only --no-install-recommends python3 libstdc++6
    for archive in "$root"/archives/*.deb; do dpkg-deb --extract "$archive" "$root/system"; done
    [ -e "$root/system/lib" ] || ln -s usr/lib "$root/system/lib"
    packages=$root/packages home=$root/system/usr
    llvmlite=$("$3" -c 'import llvmlite; print(llvmlite.__version__)')
    version=$(readlink "$home/bin/python3" | sed s/python//)
    "$3" -m pip install --quiet --upgrade --no-compile --target "$packages" --only-binary :all: \
        --python-version "$version" --platform manylinux_2_28_aarch64 \
        --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
        numpy scipy "llvmlite==$llvmlite" ml_dtypes packaging threadpoolctl pytest hypothesis
    run="qemu-aarch64 -cpu cortex-a72 -L '$root/system' -0 '$root/python' '$home/bin/python3'"
fi

# `-0` makes this script `sys.executable`, so that child processes are emulated too.
cat >"$root/python" <<END
#!/bin/sh
PYTHONHOME='$home' PYTHONPATH='$PWD/src:$packages'\${PYTHONPATH:+:\$PYTHONPATH} exec $run "\$@"
END
chmod +x "$root/python"
