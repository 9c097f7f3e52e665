import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Delivery;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** What RabbitTemplate sends through a CachingConnectionFactory. */
final class TemplateSequences extends Sequences {
    private static final String DIRECT_REPLIES = "amq.rabbitmq.reply-to";

    TemplateSequences() throws Exception { }

    public void threadsSendOnCachedChannels() throws Exception {
        String queue = declareQueue(Map.of());
        List<Callable<Boolean>> senders = new ArrayList<>();
        for (int i = 0; i < 25; i++) {
            senders.add(() -> {
                Channel cached = connection.createChannel();
                cached.confirmSelect();
                for (int message = 0; message < 40; message++) {
                    send(cached, queue, "x");
                }
                return cached.waitForConfirms(PATIENCE_MILLISECONDS);
            });
        }
        var threads = Executors.newCachedThreadPool();
        for (var confirmed : threads.invokeAll(senders)) {
            assertEqual(confirmed.get(), true);
        }
        threads.shutdown();
        assertEqual(channel.queuePurge(queue).getMessageCount(), 25 * 40);
    }

    public void returnCarriesItsCorrelationAndPrecedesItsConfirm() throws Exception {
        String header = "spring_returned_message_correlation";
        BlockingQueue<String> events = new LinkedBlockingQueue<>();
        channel.confirmSelect();
        channel.addReturnListener(returned -> events.add(returned.getReplyText() + " " + returned.getProperties().getHeaders().get(header)));
        channel.addConfirmListener((tag, multiple) -> events.add("ack " + tag), (tag, multiple) -> events.add("nack " + tag));
        channel.basicPublish("", name(), true, properties().headers(Map.of(header, "id")).build(), new byte[0]);
        assertEqual(List.of(next(events), next(events)), List.of("NO_ROUTE id", "ack 1"));
        send(channel, declareQueue(Map.of("x-max-length", 0, "x-overflow", "reject-publish")), "x");
        assertEqual(next(events), "nack 2");
    }

    public void transactedSendAndReceive() throws Exception {
        String queue = declareQueue(Map.of());
        channel.txSelect();
        send(channel, queue, "rolled back");
        channel.txRollback();
        send(channel, queue, "committed");
        channel.txCommit();
        var response = channel.basicGet(queue, false);
        assertEqual(new String(response.getBody(), UTF_8), "committed");
        assertEqual(response.getProps().toString(), properties().build().toString());
        channel.basicAck(response.getEnvelope().getDeliveryTag(), false);
        channel.txCommit();
        channel.basicRecover(true);
        assertEqual(channel.basicGet(queue, false), null);
    }

    public void receiveWithATimeoutTakesOneMessageAtATime() throws Exception {
        String queue = declareQueue(Map.of());
        send(channel, queue, "1", "2", "3");
        for (String body : List.of("1", "2", "3")) {
            BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
            channel.basicQos(1);
            String consumer = channel.basicConsume(queue, (tag, delivery) -> deliveries.add(delivery), tag -> { });
            long tag = tagOf(expect(deliveries, body));
            channel.basicCancel(consumer);
            channel.basicAck(tag, false);
        }
    }

    public void sendAndReceiveWithDirectReplies() throws Exception {
        channel.queueDeclarePassive(DIRECT_REPLIES);
        channel.basicQos(250);
        callServer(DIRECT_REPLIES);
    }

    public void sendAndReceiveWithATemporaryQueue() throws Exception {
        callServer(channel.queueDeclare().getQueue());
    }

    private void callServer(String replyQueue) throws Exception {
        String queue = declareQueue(Map.of());
        Channel server = connection.createChannel();
        var requests = consume(server, queue, false);
        var replies = consume(channel, replyQueue, true);
        for (String id : List.of("1", "2", "3")) {
            channel.basicPublish("", queue, properties().replyTo(replyQueue).correlationId(id).build(), "ping".getBytes(UTF_8));
            Delivery request = expect(requests, "ping");
            var correlated = properties().correlationId(request.getProperties().getCorrelationId()).build();
            server.basicPublish("", request.getProperties().getReplyTo(), correlated, "pong".getBytes(UTF_8));
            server.basicAck(tagOf(request), true);
            assertEqual(expect(replies, "pong").getProperties().getCorrelationId(), id);
        }
    }

    public void delayedMessageReportsItsDelay() throws Exception {
        if (!connection.getServerProperties().get("product").toString().equals("Leveret")) {
            throw new Skipped("RabbitMQ needs a community plugin");
        }
        String exchange = name();
        String queue = declareQueue(Map.of());
        channel.exchangeDeclare(exchange, "x-delayed-message", true, false, false, Map.of("x-delayed-type", "direct"));
        channel.queueBind(queue, exchange, "key");
        channel.basicPublish(exchange, "key", properties().headers(Map.of("x-delay", 100L)).build(), "x".getBytes(UTF_8));
        Object delay = expect(consume(channel, queue, true), "x").getProperties().getHeaders().get("x-delay");
        assertEqual(((Number) delay).longValue(), -100L);
    }
}
