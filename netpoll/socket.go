package netpoll

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var errSilent = errors.New("the client sent nothing")

// Peer is what the transport knows about a connection's two ends.
type Peer struct {
	Remote, Local netip.AddrPort
	// TLS is nil for a plain connection.
	TLS *tls.ConnectionState
	// Identity is a name that the transport has proved, or empty.
	Identity string
}

// Socket is a connection that no loop has adopted yet.
type Socket struct {
	Peer
	fd      int
	early   []byte   // input that came with the PROXY header
	session *session // nil without TLS
}

// Close frees a socket that will not be adopted.
func (s Socket) Close() { _ = unix.Close(s.fd) }

// Pair returns the two ends of a connection within this process. It counts as loopback.
func Pair() (Socket, net.Conn, error) {
	syscall.ForkLock.RLock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return Socket{}, nil, os.NewSyscallError("socketpair", err)
	}
	here := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0)
	socket := Socket{Peer: Peer{Remote: here, Local: here}, fd: ends[0]}
	file := os.NewFile(uintptr(ends[1]), "pair")
	defer file.Close()
	var conn net.Conn
	if err = unix.SetNonblock(socket.fd, true); err == nil {
		conn, err = net.FileConn(file)
	}
	if err != nil {
		socket.Close()
		return Socket{}, nil, err
	}
	return socket, conn, nil
}

// detach takes a descriptor away from the runtime's poller by keeping only a duplicate.
func detach(conn *net.TCPConn) (fd int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var dupErr error
	err = raw.Control(func(original uintptr) { fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(err, dupErr)
}

func peerOf(conn net.Conn) Peer {
	return Peer{Remote: addressOf(conn.RemoteAddr()), Local: addressOf(conn.LocalAddr())}
}

func addressOf(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr) // anything else is an invalid address, which is not loopback
	port := tcp.AddrPort()
	return netip.AddrPortFrom(port.Addr().Unmap(), port.Port())
}
