package admin

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"time"

	"leveret.example/leveret/internal/definitions"
	"leveret.example/leveret/shard/client"
	"leveret.example/leveret/shard/mail"
)

func init() {
	register("GET /api/connections", management, (*server).listConnections)
	register("GET /api/vhosts/{vhost}/connections", observer, (*server).listConnections)
	register("GET /api/connections/{connection}", management, (*server).getConnection)
	register("DELETE /api/connections/{connection}", management, (*server).closeConnections)
	register("GET /api/connections/username/{user}", management, (*server).listConnections)
	register("DELETE /api/connections/username/{user}", management, (*server).closeConnections)
}

type peerDetails struct {
	Name     string `json:"name"`
	PeerHost string `json:"peer_host"`
	PeerPort uint16 `json:"peer_port"`
}

type connectionRow struct {
	peerDetails
	GivenName        string            `json:"user_provided_name,omitempty"`
	Host             string            `json:"host"`
	Port             uint16            `json:"port"`
	Node             string            `json:"node"`
	Shard            int               `json:"shard"`
	Type             string            `json:"type"`
	Protocol         string            `json:"protocol"`
	State            string            `json:"state"`
	User             string            `json:"user"`
	VHost            string            `json:"vhost"`
	Mechanism        string            `json:"auth_mechanism"`
	ClientProperties definitions.Table `json:"client_properties"`
	ConnectedAt      int64             `json:"connected_at"`
	Channels         int               `json:"channels"`
	ChannelMax       int               `json:"channel_max"`
	FrameMax         int               `json:"frame_max"`
	HeartbeatSeconds int               `json:"timeout"`
	BytesIn          uint64            `json:"recv_oct"`
	BytesInDetails   details           `json:"recv_oct_details"`
	BytesOut         uint64            `json:"send_oct"`
	BytesOutDetails  details           `json:"send_oct_details"`
	Unsent           int               `json:"send_pend"`
	TLS              bool              `json:"ssl"`
	TLSVersion       string            `json:"ssl_protocol,omitempty"`
	Cipher           string            `json:"ssl_cipher,omitempty"`
	Subject          string            `json:"peer_cert_subject,omitempty"`
	Issuer           string            `json:"peer_cert_issuer,omitempty"`
	Validity         string            `json:"peer_cert_validity,omitempty"`
}

var tlsVersions = map[uint16]string{
	tls.VersionTLS10: "tlsv1", tls.VersionTLS11: "tlsv1.1", tls.VersionTLS12: "tlsv1.2", tls.VersionTLS13: "tlsv1.3",
}

func olderFirst(a, b client.ConnectionFigures) int {
	return cmp.Or(cmp.Compare(a.OpenedAt, b.OpenedAt), a.ID.Shard-b.ID.Shard, cmp.Compare(a.ID.Channel, b.ID.Channel))
}

func (s *server) connectionName(c *client.Identity) string {
	if c.InProcess() {
		return fmt.Sprintf("<%s.%d.%d>", s.Name, c.ID.Shard, c.ID.Channel)
	}
	return c.Remote.String() + " -> " + c.Local.String()
}

func (s *server) peerDetails(c *client.Identity) peerDetails {
	return peerDetails{s.connectionName(c), c.Remote.Addr().String(), c.Remote.Port()}
}

func (s *server) connectionRow(c *client.ConnectionFigures, clients sample[clientReading]) connectionRow {
	before := cmp.Or(clients.before.byID[c.ID], &client.ConnectionFigures{})
	row := connectionRow{
		peerDetails: s.peerDetails(c.Identity), GivenName: c.GivenName(), Host: c.Local.Addr().String(), Port: c.Local.Port(),
		Node: s.Name, Shard: c.ID.Shard, Type: "network", Protocol: "AMQP 0-9-1", State: c.State,
		User: c.User, VHost: c.VHost.Name, Mechanism: c.Mechanism, ClientProperties: definitions.Table(c.ClientProperties),
		ConnectedAt: c.OpenedAt, Channels: len(c.Channels), ChannelMax: c.ChannelMax, FrameMax: c.FrameMax,
		HeartbeatSeconds: int(c.Heartbeat / time.Second), Unsent: c.Unsent, TLS: c.TLS != nil,
		BytesIn: c.BytesIn, BytesInDetails: clients.rate(c.BytesIn, before.BytesIn),
		BytesOut: c.BytesOut, BytesOutDetails: clients.rate(c.BytesOut, before.BytesOut),
	}
	if c.InProcess() {
		row.Type = "direct"
	}
	if c.TLS == nil {
		return row
	}
	row.TLSVersion, row.Cipher = tlsVersions[c.TLS.Version], tls.CipherSuiteName(c.TLS.CipherSuite)
	if chain := c.TLS.PeerCertificates; len(chain) > 0 {
		row.Subject, row.Issuer = chain[0].Subject.String(), chain[0].Issuer.String()
		row.Validity = chain[0].NotBefore.Format(time.RFC3339) + " - " + chain[0].NotAfter.Format(time.RFC3339)
	}
	return row
}

// sees reports whether a connection is one that the request's user may be shown, in the path's vhost if any.
func (r *request) sees(c *client.Identity) bool {
	return (r.monitors() || c.User == r.user.Name) && (r.vhost == nil || c.VHost == r.vhost)
}

// chosenConnections returns the one with a name, or without one, all that the path and the user's
// sight allow. Naming another user, or another user's connection, takes a privilege.
func (s *server) chosenConnections(r *request, name string, privileged bool) ([]client.ConnectionFigures, sample[clientReading], error) {
	clients, err := s.sampleClients(r)
	if err != nil {
		return nil, clients, err
	}
	var chosen []client.ConnectionFigures
	user := r.PathValue("user")
	for _, c := range clients.now.connections {
		if name != "" && s.connectionName(c.Identity) == name {
			chosen, user = append(chosen, c), c.User
			break
		} else if name == "" && r.sees(c.Identity) && (user == "" || c.User == user) {
			chosen = append(chosen, c)
		}
	}
	switch {
	case name != "" && chosen == nil:
		err = errNotFound
	case user != "" && user != r.user.Name && !privileged:
		err = errNotYours
	}
	return chosen, clients, err
}

func (s *server) connectionRows(r *request) ([]connectionRow, error) {
	chosen, clients, err := s.chosenConnections(r, r.PathValue("connection"), r.monitors())
	rows := make([]connectionRow, len(chosen))
	for i := range chosen {
		rows[i] = s.connectionRow(&chosen[i], clients)
	}
	return rows, err
}

func (s *server) listConnections(r *request) (any, error) {
	rows, err := s.connectionRows(r)
	return listOf(rows), err
}

func (s *server) getConnection(r *request) (any, error) {
	rows, err := s.connectionRows(r)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func (s *server) closeConnections(r *request) (any, error) {
	chosen, _, err := s.chosenConnections(r, r.PathValue("connection"), r.administers())
	if err != nil {
		return nil, err
	}
	ids := map[mail.Address]bool{}
	for _, c := range chosen {
		ids[c.ID] = true
	}
	isChosen := func(who *client.Identity, _ bool) bool { return ids[who.ID] }
	return nil, s.Shards.CloseConnections(r.Context(), isChosen, cmp.Or(r.Header.Get("X-Reason"), "Closed via management plugin"))
}
