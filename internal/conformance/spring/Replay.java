import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Replays the sequences of methods that Spring AMQP sends, with the Java client that it is built on,
 * against the broker named by AMQP_URL. Every public method of the listed classes is one test.
 */
public final class Replay {
    public static void main(String[] arguments) throws Exception {
        int passed = 0;
        int failed = 0;
        for (Class<? extends Sequences> group : List.of(AdminSequences.class, TemplateSequences.class, ListenerSequences.class)) {
            Method[] methods = group.getDeclaredMethods();
            Arrays.sort(methods, Comparator.comparing(Method::getName));
            for (Method test : methods) {
                if (!Modifier.isPublic(test.getModifiers())) {
                    continue;
                }
                try (Sequences sequences = group.getDeclaredConstructor().newInstance()) {
                    test.invoke(sequences);
                    System.out.println("ok   " + test.getName());
                    passed++;
                } catch (InvocationTargetException thrown) {
                    if (thrown.getCause() instanceof Sequences.Skipped skipped) {
                        System.out.println("skip " + test.getName() + ": " + skipped.getMessage());
                    } else {
                        System.out.println("FAIL " + test.getName());
                        thrown.getCause().printStackTrace(System.out);
                        failed++;
                    }
                }
            }
        }
        System.out.println(passed + " passed, " + failed + " failed");
        System.exit(failed == 0 ? 0 : 1);
    }
}
