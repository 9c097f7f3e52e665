package mesh

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func FuzzGreeting(f *testing.F) {
	own := greeting{Purpose: toLink, Started: true, Hello: Hello{Name: "a", Cluster: "c"}}
	f.Add(greeting{Protocol: protocol, Started: true, Hello: Hello{Name: "b", Cluster: "c"}}.frame())
	f.Add(greeting{Protocol: protocol + 1, Hello: Hello{Name: "b", Cluster: "c"}}.frame())
	f.Add(greeting{Protocol: protocol, Hello: Hello{Name: "b"}}.frame())
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var g greeting
		if g.read(bytes.NewReader(data)) != nil {
			return
		}
		if size := binary.LittleEndian.Uint32(data); size > maxHelloSize || int(size) > len(data)-4 {
			t.Fatalf("a frame of %d bytes was read from %d", size, len(data))
		}
		if foreign := g.Protocol != protocol || g.Name == own.Name || g.Cluster != "" && g.Cluster != own.Cluster; foreign && g.check(own) == nil {
			t.Fatalf("%+v was let in", g)
		}
	})
}
