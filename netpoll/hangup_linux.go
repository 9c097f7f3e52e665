package netpoll

import (
	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"golang.org/x/sys/unix"
)

func isHangUp(event netpoll.IOEvent, _ netpoll.IOFlags) bool {
	return event&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
}
