package netpoll

import "github.com/panjf2000/gnet/v2/pkg/netpoll"

func isHangUp(event netpoll.IOEvent, flags netpoll.IOFlags) bool {
	return netpoll.IsErrorEvent(event, flags)
}
