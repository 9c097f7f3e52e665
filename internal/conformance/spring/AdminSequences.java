import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ShutdownSignalException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/** What RabbitAdmin and the health checks send, and the close frames by which Spring tells failures apart. */
final class AdminSequences extends Sequences {
    private interface Attempt {
        void run(Channel on) throws IOException;
    }

    AdminSequences() throws Exception { }

    private String expectRefusal(int code, int classId, int methodId, Attempt attempt) {
        try {
            attempt.run(connection.createChannel());
        } catch (IOException refused) {
            var close = (AMQP.Channel.Close) ((ShutdownSignalException) refused.getCause()).getReason();
            assertEqual(List.of(close.getReplyCode(), close.getClassId(), close.getMethodId()), List.of(code, classId, methodId));
            return close.getReplyText();
        }
        throw new AssertionError("accepted, want " + code);
    }

    public void topologyIsDeclaredAgainForEveryConnection() throws Exception {
        String exchange = name();
        String queue = name();
        for (int round = 0; round < 2; round++) {
            channel.exchangeDeclare(exchange, "topic", true, false, false, Map.of());
            channel.queueDeclare(queue, true, false, false, Map.of("x-message-ttl", 3_600_000, "x-max-length", 10L));
            channel.queueBind(queue, exchange, "orders.#", Map.of());
        }
        channel.confirmSelect();
        channel.basicPublish(exchange, "orders.new", properties().build(), new byte[0]);
        channel.waitForConfirmsOrDie(PATIENCE_MILLISECONDS);
        assertEqual(channel.queueDeclarePassive(queue).getMessageCount(), 1);
        assertEqual(channel.queuePurge(queue).getMessageCount(), 1);
    }

    public void anonymousQueuesOfOldAndNewVersions() throws Exception {
        for (String locator : List.of("x-queue-master-locator", "x-queue-leader-locator")) {
            String queue = name();
            channel.queueDeclare(queue, false, true, true, Map.of(locator, "client-local"));
            var deliveries = consume(connection.createChannel(), queue, false);
            send(channel, queue, locator);
            expect(deliveries, locator);
        }
    }

    public void missingDeclarationsAreRecognised() {
        expectRefusal(404, 50, 10, on -> on.queueDeclarePassive(name()));
        expectRefusal(404, 40, 10, on -> on.exchangeDeclarePassive(name()));
    }

    public void mismatchedDeclarationsAreRecognised() throws Exception {
        String queue = declareQueue(Map.of());
        expectRefusal(406, 50, 10, on -> on.queueDeclare(queue, true, false, false, Map.of("x-message-ttl", 1)));
        String exchange = name();
        channel.exchangeDeclare(exchange, "direct");
        expectRefusal(406, 40, 10, on -> on.exchangeDeclare(exchange, "topic"));
    }

    public void exclusiveUseIsRecognised() throws Exception {
        String queue = declareQueue(Map.of());
        channel.basicConsume(queue, false, "", false, true, Map.of(), (tag, delivery) -> { }, tag -> { });
        assertEqual(expectRefusal(403, 60, 20, on -> consume(on, queue, false)).contains("exclusive"), true);
    }

    public void healthIndicatorReadsTheVersion() {
        assertEqual(connection.getServerProperties().get("version").toString().startsWith("4."), true);
    }

    public void testSupportAsksWhetherTheBrokerIsAlive() throws Exception {
        String api = System.getenv("MANAGEMENT_URL");
        if (api == null) {
            throw new Skipped("MANAGEMENT_URL is not set");
        }
        var request = (HttpURLConnection) new URI(api).resolve("/api/aliveness-test/%2F").toURL().openConnection();
        byte[] login = new URI(System.getenv("AMQP_URL")).getUserInfo().getBytes();
        request.setRequestProperty("Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
        request.setRequestProperty("Accept", "*/*");
        request.setReadTimeout(PATIENCE_MILLISECONDS);
        assertEqual(new String(request.getInputStream().readAllBytes()).trim(), "{\"status\":\"ok\"}");
    }
}
