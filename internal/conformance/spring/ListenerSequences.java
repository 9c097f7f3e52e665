import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Delivery;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** What the message listener containers send. */
final class ListenerSequences extends Sequences {
    private static final int PREFETCH = 250;

    private final Channel listener;

    ListenerSequences() throws Exception {
        listener = connection.createChannel();
    }

    private BlockingQueue<Delivery> startContainer(String queue) throws Exception {
        listener.queueDeclarePassive(queue);
        listener.basicQos(PREFETCH, false);
        return consume(listener, queue, false);
    }

    public void batchesAreAckedByTheirLastTag() throws Exception {
        String queue = declareQueue(Map.of());
        var deliveries = startContainer(queue);
        int count = 4 * PREFETCH;
        for (int i = 1; i <= count; i++) {
            send(channel, queue, "" + i);
        }
        for (int i = 1; i <= count; i++) {
            long tag = tagOf(expect(deliveries, "" + i));
            if (i % 50 == 0) {
                listener.basicAck(tag, true);
            }
        }
        listener.close();
        assertEqual(channel.basicGet(queue, true), null);
    }

    public void listenerExceptionRequeuesItsBatch() throws Exception {
        String queue = declareQueue(Map.of());
        var deliveries = startContainer(queue);
        send(channel, queue, "1", "2", "3");
        expect(deliveries, "1");
        long failed = tagOf(expect(deliveries, "2"));
        expect(deliveries, "3");
        listener.basicNack(failed, true, true);
        expect(deliveries, "1*");
        expect(deliveries, "2*");
    }

    public void transactedListenerRollsBackItsReplyAndRequeues() throws Exception {
        String queue = declareQueue(Map.of());
        String output = declareQueue(Map.of());
        listener.txSelect();
        var deliveries = startContainer(queue);
        send(channel, queue, "x");

        long tag = tagOf(expect(deliveries, "x"));
        send(listener, output, "rolled back");
        listener.txRollback();
        listener.basicNack(tag, true, true);
        listener.txCommit();

        tag = tagOf(expect(deliveries, "x*"));
        send(listener, output, "committed");
        listener.basicAck(tag, true);
        listener.txCommit();
        expect(consume(channel, output, true), "committed");
    }

    public void stoppingATransactedContainerReturnsItsPrefetch() throws Exception {
        String queue = declareQueue(Map.of());
        BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
        listener.txSelect();
        String consumer = listener.basicConsume(queue, (tag, delivery) -> deliveries.add(delivery), tag -> { });
        send(channel, queue, "1", "2");
        expect(deliveries, "1");
        expect(deliveries, "2");
        listener.basicCancel(consumer);
        listener.txCommit();
        listener.basicRecover(true);

        // The channel goes back to the cache, still open.
        var successor = consume(channel, queue, true);
        expect(successor, "1*");
        expect(successor, "2*");
    }

    public void containerRestartsWhenItsQueueIsDeleted() throws Exception {
        String queue = declareQueue(Map.of());
        BlockingQueue<String> cancelled = new LinkedBlockingQueue<>();
        String consumer = listener.basicConsume(queue, (tag, delivery) -> { }, cancelled::add);
        channel.queueDelete(queue);
        assertEqual(next(cancelled), consumer);
        channel.queueDeclare(queue, true, false, false, Map.of());
        var deliveries = startContainer(queue);
        send(channel, queue, "x");
        expect(deliveries, "x");
    }

    public void retriesAreCountedInXDeath() throws Exception {
        String work = name();
        String wait = declareQueue(Map.of("x-message-ttl", 10, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", work));
        channel.queueDeclare(work, true, false, false, Map.of("x-dead-letter-exchange", "", "x-dead-letter-routing-key", wait));
        var deliveries = startContainer(work);
        send(channel, work, "x");
        Delivery delivery = expect(deliveries, "x");
        for (long attempt = 1; attempt <= 3; attempt++) {
            listener.basicNack(tagOf(delivery), true, false);
            delivery = expect(deliveries, "x");
            var rejection = (Map<?, ?>) ((List<?>) delivery.getProperties().getHeaders().get("x-death")).get(1);
            assertEqual(rejection.get("queue").toString(), work);
            assertEqual(rejection.get("count"), attempt); // Applications cast it to Long.
            assertEqual(rejection.get("time").getClass(), Date.class);
        }
    }
}
