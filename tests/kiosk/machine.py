"""A virtual machine with a real kernel and systemd, running this machine's programs read-only.

It has no network. Commands reach a shell on its second serial port.
"""

import os
import select
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fvdevice

KERNEL = Path("/var/cache/fvdevice-kernel")
CHECKOUT = Path(__file__).parents[2]
END = b"@@exit "

INIT = """#!/busybox sh
set -e
/busybox mkdir /bin /new
/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
mount -t tmpfs -o mode=755 root /new
# Each share is read-only, under a layer that takes the writes and lets every user in.
share() {
    at=/new/.shares/$1
    mkdir -p $at/lower $at/upper $at/work "/new$2"
    mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 $1 $at/lower
    mount -t overlay -o lowerdir=$at/lower,upperdir=$at/upper,workdir=$at/work $1 "/new$2"
}
@SHARES@
cp -a /skeleton/. /new
mkdir -p /new/dev /new/proc /new/sys /new/run /new/var/tmp /new/tmp
chmod 1777 /new/tmp /new/var/tmp
exec switch_root /new /lib/systemd/systemd --unit=test.target
"""

SKELETON = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "etc/group": "root:x:0:\ntty:x:5:\ndialout:x:20:\nvideo:x:44:\nnogroup:x:65534:\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/os-release": "ID=test\n",
    "etc/fstab": "",
    # The tests plug these in when they choose.
    "etc/modprobe.d/test.conf": "blacklist xhci_pci\noptions vivid node_types=1 num_inputs=1\n",
    "etc/systemd/system/sysinit.target": "[Unit]\nDefaultDependencies=no\n",
    "etc/systemd/system/test.target": (
        "[Unit]\nWants=systemd-journald.service systemd-udevd.service shell.service\n"
    ),
    "etc/systemd/system/shell.service": (
        "[Unit]\nDefaultDependencies=no\nAfter=systemd-udevd.service\n[Service]\n"
        "ExecStart=/bin/sh -c 'exec <>/dev/ttyS1 >&0 2>&0; stty raw -echo; echo @@exit 0; cat|sh'\n"
    ),
}


class Machine:
    def __init__(self, folder, shared=(), board=None):
        """`shared` folders appear under their own names; the `board` port as a USB adapter."""
        if not (KERNEL.is_dir() and shutil.which("qemu-system-x86_64")):
            pytest.skip("needs QEMU and a kernel: run .ci/system-packages")
        self._console = folder / "console.log"
        programs = [Path(sys.prefix), Path(sys.base_prefix), Path(fvdevice.__file__).parents[1]]
        shares = _outermost([Path("/usr"), KERNEL, CHECKOUT, *programs, *shared])
        options = "-accel tcg -cpu Westmere -m 1500 -nodefaults -nic none -display none -no-reboot"
        command = ["qemu-system-x86_64", *options.split()]
        command += ["-kernel", next(KERNEL.glob("boot/vmlinuz-*"))]
        command += ["-initrd", _initramfs(folder, shares)]
        # At fixed addresses QEMU translates each library once, not once for every process.
        speed = "norandmaps mitigations=off no_timer_check"
        command += ["-append", f"console=ttyS0 quiet panic=-1 {speed}"]
        command += ["-serial", f"file:{self._console}", "-serial", "stdio", "-serial", "null"]
        for tag, path in enumerate(shares):
            access = "security_model=none,readonly=on,multidevs=remap"
            command += ["-virtfs", f"local,path={path},mount_tag=s{tag},{access}"]
        if board:
            command += ["-chardev", f"serial,id=board,path={board}", "-device", "qemu-xhci"]
            command += ["-device", "usb-serial,chardev=board"]
        self._qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        try:
            self._answer(timeout_s=240)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._qemu.kill()
        self._qemu.communicate()

    def attempt(self, command, timeout_s=600):
        """The exit status and the output."""
        print(f"{time.strftime('%X')} $ {command}")
        line = f"sh -c {shlex.quote(command)} </dev/null; echo {END.decode()}$?\n"
        self._qemu.stdin.write(line.encode())
        self._qemu.stdin.flush()
        return self._answer(timeout_s)

    def run(self, command):
        status, output = self.attempt(command)
        assert status == 0, f"{command} gave {status}:\n{output}\n{self.journal()}"
        return output

    def wait_until(self, command, timeout_s=600):
        deadline = time.monotonic() + timeout_s
        while (answer := self.attempt(command))[0] != 0:
            assert time.monotonic() < deadline, f"{command} gave {answer}\n{self.journal()}"
            time.sleep(2)
        return answer[1]

    def journal(self):
        return self.attempt("journalctl --no-pager -n 60 -u 'fvdevice*'")[1]

    def _answer(self, timeout_s):
        heard, deadline = b"", time.monotonic() + timeout_s
        while not (END in heard and heard.endswith(b"\n")):
            ready = select.select([self._qemu.stdout], [], [], max(deadline - time.monotonic(), 0))
            more = os.read(self._qemu.stdout.fileno(), 1 << 16) if ready[0] else b""
            assert more, f"no answer after {heard!r}. Console:\n{self._console.read_text()}"
            heard += more
        output, _, status = heard.rpartition(END)
        return int(status), output.decode(errors="replace").strip()


def _outermost(folders):
    return sorted({f for f in folders if not any(other in f.parents for other in folders)})


def _initramfs(folder, shares):
    root = folder / "initramfs"
    for name, text in SKELETON.items():
        (root / "skeleton" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "skeleton" / name).write_text(text)
    for name in ("bin", "sbin", "lib64"):
        (root / "skeleton" / name).symlink_to(f"usr/{name}")
    # /lib is /usr/lib, but with the modules of the virtual machine's own kernel.
    (root / "skeleton/lib").mkdir()
    for entry in Path("/usr/lib").iterdir():
        if entry.name != "modules":
            (root / "skeleton/lib" / entry.name).symlink_to(entry)
    (root / "skeleton/lib/modules").symlink_to(KERNEL / "lib/modules")

    (root / "modules").mkdir()
    version = next((KERNEL / "lib/modules").iterdir()).name
    listing = f"/sbin/modprobe -d {KERNEL} -S {version} -a -D virtio_pci 9pnet_virtio 9p overlay"
    lines = subprocess.check_output(listing.split(), text=True).splitlines()
    modules = dict.fromkeys(line.split()[1] for line in lines if line.startswith("insmod"))
    for order, module in enumerate(modules):
        shutil.copy(module, root / "modules" / f"{order:02}-{Path(module).name}")

    shutil.copy("/bin/busybox", root)
    mounts = [f"share s{tag} {shlex.quote(str(path))}" for tag, path in enumerate(shares)]
    (root / "init").write_text(INIT.replace("@SHARES@", "\n".join(mounts)))
    (root / "init").chmod(0o755)
    archive = "find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs.cpio"
    subprocess.run(archive, shell=True, cwd=root, check=True)
    return folder / "initramfs.cpio"
