import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.Delivery;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** One test's connection, and the shorthands that the tests share. */
abstract class Sequences implements AutoCloseable {
    static final int PATIENCE_MILLISECONDS = 20_000;

    static final class Skipped extends Exception {
        Skipped(String reason) {
            super(reason);
        }
    }

    final Connection connection;
    final Channel channel;
    private final List<String> names = new ArrayList<>();

    Sequences() throws Exception {
        URI uri = new URI(System.getenv("AMQP_URL"));
        ConnectionFactory factory = new ConnectionFactory();
        factory.setUri(uri);
        if (uri.getPath().equals("/")) {
            factory.setVirtualHost("/"); // This client takes a lone slash for the empty name.
        }
        factory.setAutomaticRecoveryEnabled(false); // Spring recovers by itself.
        factory.setChannelRpcTimeout(PATIENCE_MILLISECONDS);
        connection = factory.newConnection("rabbitConnectionFactory#0");
        channel = connection.createChannel();
    }

    @Override
    public void close() throws IOException {
        Channel cleaner = connection.createChannel();
        for (String name : names) {
            cleaner.queueDelete(name);
            cleaner.exchangeDelete(name);
        }
        connection.close();
    }

    /** Returns a fresh name, and deletes what has it when the test ends. */
    String name() {
        String name = "spring-" + UUID.randomUUID();
        names.add(name);
        return name;
    }

    String declareQueue(Map<String, Object> arguments) throws IOException {
        return channel.queueDeclare(name(), true, false, false, arguments).getQueue();
    }

    /** The properties that Spring's default message converter gives a string. */
    static AMQP.BasicProperties.Builder properties() {
        return new AMQP.BasicProperties.Builder()
                .contentType("text/plain").contentEncoding("UTF-8").headers(Map.of()).deliveryMode(2).priority(0);
    }

    static void send(Channel on, String queue, String... bodies) throws IOException {
        for (String body : bodies) {
            on.basicPublish("", queue, false, properties().build(), body.getBytes(UTF_8));
        }
    }

    static BlockingQueue<Delivery> consume(Channel on, String queue, boolean noAck) throws IOException {
        BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
        on.basicConsume(queue, noAck, "", false, false, Map.of(), (tag, delivery) -> deliveries.add(delivery), tag -> { });
        return deliveries;
    }

    static <T> T next(BlockingQueue<T> source) throws InterruptedException {
        return Objects.requireNonNull(source.poll(PATIENCE_MILLISECONDS, TimeUnit.MILLISECONDS), "nothing arrived");
    }

    /** Takes the next delivery. The label is its body, followed by * when it is redelivered. */
    static Delivery expect(BlockingQueue<Delivery> deliveries, String label) throws InterruptedException {
        Delivery delivery = next(deliveries);
        assertEqual(new String(delivery.getBody(), UTF_8) + (delivery.getEnvelope().isRedeliver() ? "*" : ""), label);
        return delivery;
    }

    static long tagOf(Delivery delivery) {
        return delivery.getEnvelope().getDeliveryTag();
    }

    static void assertEqual(Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }
}
