package netpoll

import (
	"errors"
	"net"
	"time"
)

// acceptPause is the wait after a failed accept, most often for want of descriptors.
const acceptPause = 50 * time.Millisecond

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

func acceptOne(listener *net.TCPListener) (Socket, error) {
	conn, err := listener.AcceptTCP()
	if err != nil {
		return Socket{}, err
	}
	defer conn.Close()
	socket := Socket{Peer: Peer{Remote: addressOf(conn.RemoteAddr()), Local: addressOf(conn.LocalAddr())}}
	socket.fd, err = detach(conn)
	return socket, err
}
