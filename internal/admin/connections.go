package admin

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"time"

	"leveret.example/leveret/internal/catalog"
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

	ID          catalog.Owner `json:"-" cbor:"id"`
	ChannelRows []channelRow  `json:"-" cbor:"channel_rows"`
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
		ID: catalog.Owner{Node: s.id, Connection: c.ID}, Node: s.Name, Shard: c.ID.Shard, Type: "network", Protocol: "AMQP 0-9-1", State: c.State,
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

// connectionChoice narrows connections by each field that is set.
type connectionChoice struct {
	Name, User, VHost string
	ID                catalog.Owner
	WithChannels      bool
}

func (s *server) isChosen(c *client.Identity, choice connectionChoice) bool {
	return (choice.User == "" || choice.User == c.User) && (choice.VHost == "" || choice.VHost == c.VHost.Name) &&
		(choice.ID == catalog.Owner{} || choice.ID == catalog.Owner{Node: s.id, Connection: c.ID}) &&
		(choice.Name == "" || choice.Name == s.connectionName(c))
}

// narrowToSight keeps to the connections that the user may be shown, in the path's vhost if any.
func (r *request) narrowToSight(choice connectionChoice) connectionChoice {
	if choice.VHost = r.PathValue("vhost"); !r.monitors() {
		choice.User = r.user.Name
	}
	return choice
}

var connectionQuestion = newQuestion("connections", func(s *server, ctx context.Context, choice connectionChoice) (rows []connectionRow, err error) {
	clients, err := s.sampleClients(ctx)
	if err != nil {
		return nil, err
	}
	for i := range clients.now.connections {
		if c := &clients.now.connections[i]; s.isChosen(c.Identity, choice) {
			row := s.connectionRow(c, clients)
			if choice.WithChannels {
				row.ChannelRows = s.channelRows(c, clients)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
})

// connections returns the oldest first.
func (s *server) connections(r *request, choice connectionChoice) ([]connectionRow, error) {
	nodes, err := connectionQuestion.askAll(s, r, choice)
	rows := slices.Concat(nodes...)
	slices.SortStableFunc(rows, func(a, b connectionRow) int {
		return cmp.Or(cmp.Compare(a.ConnectedAt, b.ConnectedAt), cmp.Compare(a.Node, b.Node))
	})
	return rows, err
}

// chosenConnections returns the one with a name, or without one, all that the path and the user's
// sight allow. Naming another user, or another user's connection, takes a privilege.
func (s *server) chosenConnections(r *request, choice connectionChoice, privileged bool) ([]connectionRow, error) {
	user := r.PathValue("user")
	if choice.Name = cmp.Or(choice.Name, r.PathValue("connection")); choice.Name == "" {
		choice.User = user
		choice = r.narrowToSight(choice)
	}
	rows, err := s.connections(r, choice)
	if choice.Name != "" && len(rows) > 0 {
		rows, user = rows[:1], rows[0].User
	} else if choice.Name != "" {
		err = cmp.Or[error](err, errNotFound)
	}
	if user != "" && user != r.user.Name && !privileged {
		return nil, errNotYours
	}
	return rows, err
}

func (s *server) listConnections(r *request) (any, error) {
	rows, err := s.chosenConnections(r, connectionChoice{}, r.monitors())
	return listOf(rows), err
}

func (s *server) getConnection(r *request) (any, error) {
	rows, err := s.chosenConnections(r, connectionChoice{}, r.monitors())
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

type closing struct {
	IDs    map[mail.Address]bool
	Reason string
}

var closeQuestion = newQuestion("close", func(s *server, ctx context.Context, order closing) (struct{}, error) {
	return struct{}{}, s.Shards.CloseConnections(ctx, func(who *client.Identity, _ bool) bool { return order.IDs[who.ID] }, order.Reason)
})

func (s *server) closeConnections(r *request) (any, error) {
	chosen, err := s.chosenConnections(r, connectionChoice{}, r.administers())
	if err != nil {
		return nil, err
	}
	byNode := map[mail.NodeID]map[mail.Address]bool{}
	for _, c := range chosen {
		if byNode[c.ID.Node] == nil {
			byNode[c.ID.Node] = map[mail.Address]bool{}
		}
		byNode[c.ID.Node][c.ID.Connection] = true
	}
	for node, ids := range byNode {
		_, failed := closeQuestion.ask(s, r, node, closing{ids, cmp.Or(r.Header.Get("X-Reason"), "Closed via management plugin")})
		err = cmp.Or(err, failed)
	}
	return nil, err
}
