#!/bin/sh
# Fills the folder $1 with a Debian 12 laptop: the stock kernel, systemd, cgroup v2, Docker stopped, and the user `dev`.
# It runs in mount, process and host name namespaces of its own, so that nothing stays on this machine.
set -eu
root=$1
debootstrap --variant=minbase bookworm "$root"
mount -t proc -o ro proc "$root/proc"
cp /etc/hosts /etc/resolv.conf "$root/etc/"
cp /etc/apt/apt.conf.d/*proxy* "$root/etc/apt/apt.conf.d/" 2>/dev/null || true
cd "$root"
mkdir -p archive petri opt/cache etc/systemd/network etc/initramfs-tools/conf.d

# No package may start its service here.
printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod +x usr/sbin/policy-rc.d
echo force-unsafe-io >etc/dpkg/dpkg.cfg.d/unsafe-io
echo MODULES=list >etc/initramfs-tools/conf.d/modules
inside() { DEBIAN_FRONTEND=noninteractive chroot . "$@"; }
add() { inside apt-get install --yes --no-install-recommends "$@"; }
inside apt-get update
add initramfs-tools
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >>etc/initramfs-tools/modules
add linux-image-amd64 systemd-sysv libpam-systemd dbus-user-session apparmor openssh-server
add ca-certificates git iproute2 procps uidmap docker.io
inside systemctl disable docker.service docker.socket containerd.service apt-daily.timer apt-daily-upgrade.timer
inside systemctl enable systemd-networkd
inside useradd --create-home --shell /bin/bash dev

# The guest has no route out. Its only archive has busybox and, like Ubuntu 22.04's, no passt.
inside sh -c 'cd /archive && apt-get download busybox-static && apt-get clean'
deb=$(cd archive && echo *.deb)
{
  dpkg-deb --field "archive/$deb"
  echo "Filename: ./$deb"
  echo "Size: $(stat -c %s "archive/$deb")"
  echo "SHA256: $(sha256sum <"archive/$deb" | cut -d ' ' -f 1)"
} >archive/Packages
echo 'deb [trusted=yes] file:/archive ./' >etc/apt/sources.list
umount proc
rm -f usr/sbin/policy-rc.d var/lib/apt/lists/*_* etc/apt/apt.conf.d/*proxy*

echo laptop >etc/hostname
echo '127.0.0.1 localhost laptop' >etc/hosts
echo 'nameserver 127.0.0.1' >etc/resolv.conf
printf '[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' >etc/systemd/network/wired.network
printf '%s\n' 9p 9pnet_virtio >>etc/modules
cat >etc/fstab <<END
/dev/vdb /opt/cache ext4 defaults 0 0
petri /petri 9p ro,trans=virtio,version=9p2000.L,msize=512000,cache=mmap 0 0
END
printf '%s\n' PETRI_CACHE=/opt/cache NO_COLOR=1 >etc/environment
ln -s /petri/bin/petri.js usr/local/bin/petri
