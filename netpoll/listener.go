package netpoll

import (
	"errors"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// acceptPause is the wait after a failed accept, most often for want of descriptors.
const acceptPause = 50 * time.Millisecond

// Socket is an accepted connection that no loop has adopted yet.
type Socket struct {
	fd     int
	Remote netip.AddrPort
}

// Accept hands out the listener's connections until it is closed. It outlasts any other error,
// and reports only the first of a series.
func Accept(listener *net.TCPListener, accepted func(Socket), failed func(error)) {
	failing := false
	for {
		socket, err := acceptOne(listener)
		switch {
		case err == nil:
			failing = false
			accepted(socket)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			if !failing {
				failed(err)
			}
			failing = true
			time.Sleep(acceptPause)
		}
	}
}

// acceptOne takes the descriptor away from the runtime's poller by keeping only a duplicate.
func acceptOne(listener *net.TCPListener) (Socket, error) {
	conn, err := listener.AcceptTCP()
	if err != nil {
		return Socket{}, err
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return Socket{}, err
	}
	socket := Socket{Remote: conn.RemoteAddr().(*net.TCPAddr).AddrPort()}
	var dupErr error
	err = raw.Control(func(fd uintptr) { socket.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return socket, errors.Join(err, dupErr)
}
