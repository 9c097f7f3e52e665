package bench

import (
	"cmp"
	"net"

	"golang.org/x/sys/unix"
)

// maxUnsentBytes keeps a slow broker's work from piling up in the producer's own kernel, where
// it would count as sent and prolong the drain.
const maxUnsentBytes = 2 * batchBytes

func limitUnsent(socket *net.TCPConn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		optionErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsentBytes)
	})
	return cmp.Or(err, optionErr)
}
