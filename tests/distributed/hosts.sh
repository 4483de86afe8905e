#!/bin/sh
# Runs a command on `alpha`, one of two network namespaces that are joined only to each other.
# Launchers call it again in the place of ssh, to reach `beta`.
set -eu
PATH=$PATH:/usr/sbin:/sbin
if [ -n "${HOSTS_ARE_UP:-}" ]; then
    while [ "${1#-}" != "$1" ]; do shift; done
    host=$1 && shift
    exec ip netns exec "$host" unshare --uts --mount sh -c \
        "hostname $host; mount -t tmpfs none /dev/shm; $*"
fi
if [ "$1" != --inside ]; then
    exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc \
        "$0" --inside "$@"
fi
shift
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
printf '127.0.0.1 localhost\n10.0.0.1 alpha\n10.0.0.2 beta\n' >/run/hosts
mount --bind /run/hosts /etc/hosts
ip netns add alpha
ip netns add beta
ip link add wire netns alpha type veth peer name wire netns beta
for pair in alpha:1 beta:2; do
    ip -n "${pair%:*}" address add "10.0.0.${pair#*:}/24" dev wire
    ip -n "${pair%:*}" link set wire up
    ip -n "${pair%:*}" link set lo up
done
# The kernel takes up to a second to report a new link as up, and UCX ignores it until then.
for host in alpha beta; do
    until ip -n $host link show wire | grep -q 'state UP'; do sleep 0.05; done
done
HOSTS_ARE_UP=1 ip netns exec alpha unshare --uts sh -c 'hostname alpha; exec "$@"' sh "$@"
