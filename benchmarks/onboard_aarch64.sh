#!/bin/sh
# Compares the on-board runtime's answers here with those on aarch64, under qemu.
#   benchmarks/onboard_aarch64.sh SYSROOT [FILE.tflite]
# Needs Debian 12 with qemu-user-static, and pip. SYSROOT is made on the first run, without root.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
root=$(cd "$1" && pwd)
python=${PYTHON:-python3}

if [ ! -e "$root/proc/cpuinfo" ]; then
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial" "$root/proc"
    : > "$root/apt/status"
    arm_apt() {
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
            -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" \
            -o Dir::Cache="$root/apt" "$@"
    }
    arm_apt update
    arm_apt install --download-only --no-install-recommends -y python3.11 libstdc++6
    for package in "$root"/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    "$python" -m pip install -q --target "$root/site" --python-version 3.11 --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux2014_aarch64 ai-edge-litert click gsw lazy-loader numpy
    # LiteRT picks its kernels from this file, and crashes on the host's. A Cortex-A53, as in a Pi Zero 2.
    for processor in $(seq 0 $(($(nproc --all) - 1))); do
        printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\n' "$processor"
        printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\n'
        printf 'CPU part\t: 0xd03\nCPU revision\t: 4\n\n'
    done > "$root/proc/cpuinfo"
fi

rm -f "$root/answers.npz"
set -- "$project/benchmarks/onboard_answers.py" "$root/answers.npz" ${2:+--model "$2"}
"$python" "$@"
PYTHONHOME="$root/usr" PYTHONPATH="$root/site:$project/edge" \
    qemu-aarch64-static -cpu cortex-a53 -L "$root" "$root/usr/bin/python3.11" "$@"
