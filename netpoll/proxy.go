package netpoll

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/pires/go-proxyproto"
)

// proxyBufferSize holds a whole version 1 header, as the parser requires.
const proxyBufferSize = 256

func (s *Socket) readProxyHeader(conn io.Reader) error {
	reader := bufio.NewReaderSize(conn, proxyBufferSize)
	if _, err := reader.Peek(1); err != nil {
		return errSilent
	}
	header, err := proxyproto.Read(reader)
	if err != nil {
		return fmt.Errorf("PROXY header: %w", err)
	}
	surplus, _ := reader.Peek(reader.Buffered())
	s.early = bytes.Clone(surplus)

	if header.Version == 2 && header.Command.IsLocal() {
		return nil // the proxy speaks for itself
	}
	// Another machine's loopback is not ours.
	if client := addressOf(header.SourceAddr); !client.Addr().IsLoopback() || s.Remote.Addr().IsLoopback() {
		s.Remote, s.Local = client, addressOf(header.DestinationAddr)
	}
	return nil
}
