package link

import (
	"context"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
	"leveret.example/leveret/internal/catalog"
)

// channel is the only one that a link uses on a connection.
const channel = 1

// peer is a connection to one end of a link.
type peer struct {
	*amqpclient.Conn
	uri amqpclient.URI
	// onlyUserID is the one user_id that a local end would not be refused; empty when any will do.
	onlyUserID string
}

// setUp runs synchronous calls, which the context's end cuts short.
func (p *peer) setUp(ctx context.Context, calls func() error) error {
	defer context.AfterFunc(ctx, p.Abort)()
	return calls()
}

func (p *peer) site() catalog.Site {
	cluster, _ := p.ServerProperties().Get("cluster_name")
	return catalog.Site{Cluster: string(cluster.Data), VHost: p.uri.VirtualHost}
}

// try makes a call that may be refused with one code, and then leaves the channel usable.
func (p *peer) try(request frame.Method, answer frame.MethodID, reply amqpclient.Reply, tolerated frame.ReplyCode) (accepted bool, err error) {
	if err = p.Call(channel, request, answer, reply); isCode(err, tolerated) {
		return false, p.OpenChannel(channel)
	}
	return err == nil, err
}

// ensureQueue declares a queue unless one of that name exists, whatever its arguments.
func (p *peer) ensureQueue(declare frame.QueueDeclare) (ready int64, err error) {
	var answer frame.QueueDeclareOK
	exists, err := p.try(frame.QueueDeclare{Queue: declare.Queue, Passive: true}, frame.IDQueueDeclareOK, &answer, frame.NotFound)
	if err == nil && !exists {
		err = p.Call(channel, declare, frame.IDQueueDeclareOK, &answer)
	}
	return int64(answer.MessageCount), err
}

func (p *peer) hasExchange(name string) (bool, error) {
	return p.try(frame.ExchangeDeclare{Exchange: name, Passive: true}, frame.IDExchangeDeclareOK, nil, frame.NotFound)
}

func (p *peer) deleteExchange(name string) error {
	return p.Call(channel, frame.ExchangeDelete{Exchange: name}, frame.IDExchangeDeleteOK, nil)
}

// read hands over frames until the channel's close is acknowledged. It calls flush whenever it
// is about to wait for more.
func (p *peer) read(handle func(frame.Frame) error, flush func() error) error {
	for {
		f, err := p.Next()
		switch {
		case err != nil:
		case f.Type == 0:
			if err = flush(); err == nil {
				err = p.Fill()
			}
		case f.Type == frame.TypeMethod && methodOf(f) == frame.IDChannelCloseOK:
			return flush()
		default:
			err = handle(f)
		}
		if err != nil {
			return err
		}
	}
}

func methodOf(f frame.Frame) frame.MethodID {
	id, _ := frame.SplitMethod(f.Payload)
	return id
}
