import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Runs chosen tests with the project's own JUnit, which it knows only by name, up to the first class that fails.
 * Its arguments are a file with a class and its methods on each line, the file for the results, and a file of
 * system properties. A result is a class, a method and a trace, which is empty for a pass. Each ends with a zero.
 */
public final class Attempt {
  private static final String PLATFORM = "org.junit.platform.";

  private final OutputStream results;
  private boolean hasFailed;

  private Attempt(OutputStream results) {
    this.results = results;
  }

  public static void main(String[] files) throws Exception {
    for (String property : read(files[2]).split("\0")) {
      String[] halves = property.split("=", 2);
      if (halves.length == 2 && System.getProperty(halves[0]) == null) {
        System.setProperty(halves[0], halves[1]);
      }
    }
    Attempt attempt = new Attempt(new FileOutputStream(files[1]));
    for (String line : read(files[0]).split("\n")) {
      List<String> words = Arrays.asList(line.split(" "));
      if (!attempt.hasFailed) {
        attempt.run(Class.forName(words.get(0), false, Attempt.class.getClassLoader()), words.subList(1, words.size()));
      }
    }
    // A thread that a test has left would keep the JVM alive.
    System.exit(attempt.hasFailed ? 1 : 0);
  }

  private static String read(String file) throws IOException {
    return new String(Files.readAllBytes(Paths.get(file)), "UTF-8");
  }

  private void run(Class<?> tests, List<String> methods) throws Exception {
    if (Attempt.class.getResource("/org/junit/platform/launcher/Launcher.class") == null) {
      runWithJUnit4(tests, methods);
    } else {
      runOnThePlatform(tests, methods);
    }
  }

  private void runWithJUnit4(Class<?> tests, List<String> methods) throws Exception {
    Method runClasses = Class.forName("org.junit.runner.JUnitCore").getMethod("runClasses", Class[].class);
    Object result = runClasses.invoke(null, (Object) new Class<?>[] {tests});
    for (Object failure : (List<?>) get(result, "getFailures")) {
      Object name = get(get(failure, "getDescription"), "getMethodName");
      String method = name == null ? "" : name.toString().split("\\[")[0];
      if (methods.contains(method) || method.isEmpty() || method.equals("initializationError")) {
        record(tests, method, (Throwable) get(failure, "getException"));
      }
    }
    for (String method : methods) {
      if (!hasFailed && (Integer) get(result, "getRunCount") > 0) {
        record(tests, method, null);
      }
    }
  }

  private void runOnThePlatform(Class<?> tests, List<String> methods) throws Exception {
    Method select =
        Class.forName(PLATFORM + "engine.discovery.DiscoverySelectors").getMethod("selectMethod", Class.class, Method.class);
    List<Object> selectors = new ArrayList<>();
    for (Class<?> owner = tests; owner != null; owner = owner.getSuperclass()) {
      for (Method method : owner.getDeclaredMethods()) {
        if (methods.contains(method.getName())) {
          selectors.add(select.invoke(null, tests, method));
        }
      }
    }
    Object builder = Class.forName(PLATFORM + "launcher.core.LauncherDiscoveryRequestBuilder").getMethod("request").invoke(null);
    Object request = get(builder.getClass().getMethod("selectors", List.class).invoke(builder, selectors), "build");
    Class<?> listener = Class.forName(PLATFORM + "launcher.TestExecutionListener");
    InvocationHandler handler =
        (proxy, event, arguments) -> {
          if (event.getName().equals("executionFinished")) {
            finished(tests, arguments[0], arguments[1]);
          }
          return event.getDeclaringClass() == Object.class ? event.invoke(this, arguments) : null;
        };
    Object listeners = Array.newInstance(listener, 1);
    Array.set(listeners, 0, Proxy.newProxyInstance(listener.getClassLoader(), new Class<?>[] {listener}, handler));
    Class.forName(PLATFORM + "launcher.Launcher")
        .getMethod("execute", Class.forName(PLATFORM + "launcher.LauncherDiscoveryRequest"), listeners.getClass())
        .invoke(Class.forName(PLATFORM + "launcher.core.LauncherFactory").getMethod("create").invoke(null), request, listeners);
  }

  private void finished(Class<?> tests, Object test, Object result) throws Exception {
    Object source = ((Optional<?>) get(test, "getSource")).orElse(null);
    String method = source != null && source.getClass().getSimpleName().equals("MethodSource") ? (String) get(source, "getMethodName") : "";
    String status = get(result, "getStatus").toString();
    if (status.equals("FAILED")) {
      record(tests, method, (Throwable) ((Optional<?>) get(result, "getThrowable")).get());
    } else if (status.equals("SUCCESSFUL") && (Boolean) get(test, "isTest")) {
      record(tests, method, null);
    }
  }

  private synchronized void record(Class<?> tests, String method, Throwable error) throws IOException {
    StringWriter trace = new StringWriter();
    if (error != null) {
      hasFailed = true;
      error.printStackTrace(new PrintWriter(trace));
    }
    results.write((tests.getName() + "\0" + method + "\0" + trace.toString().replace('\0', ' ') + "\0").getBytes("UTF-8"));
  }

  private static Object get(Object owner, String method) throws ReflectiveOperationException {
    return owner.getClass().getMethod(method).invoke(owner);
  }
}
