/**
 * Ends a source file that has probes or mutants. It logs the places that run, once for each test.
 * Names are written in full, since the file's own may hide any of them.
 */
final class Probes {
  private static final int FILE = 0;
  private static final int PLACES = 0;
  private static final java.lang.String LOG = "";
  private static final java.lang.String CHOICE = "";

  private static final int CHOSEN = (int) new java.io.File(CHOICE).length();
  private static final long[] LOGGED_IN_TURN = new long[PLACES];
  /** Every file and process shares this number, which changes when a test starts or ends. */
  private static final java.nio.ByteBuffer TURN = share();

  private static boolean isDescribed;

  private Probes() {}

  static void visit(int place) {
    long turn = TURN.getLong(0) | 1;
    if (LOGGED_IN_TURN[place] != turn) {
      LOGGED_IN_TURN[place] = turn;
      boolean isLoading = false;
      for (java.lang.StackTraceElement frame : new java.lang.Throwable().getStackTrace()) {
        isLoading |= frame.getMethodName().equals("<clinit>");
      }
      append(LOG, (isLoading ? "load " : "visit ") + FILE + " " + place + "\n");
    }
  }

  static int choose(int place) {
    visit(place);
    return CHOSEN;
  }

  static void enter(java.lang.Object test, java.lang.String method) {
    if (!isDescribed && new java.io.File(LOG + ".launches").isDirectory()) {
      isDescribed = true;
      describe(test.getClass());
    }
    startTurn("enter " + test.getClass().getName() + " " + method);
  }

  static void leave() {
    startTurn("leave");
  }

  private static void startTurn(java.lang.String event) {
    long now = java.lang.System.nanoTime();
    append(LOG, event + " " + now + "\n");
    TURN.putLong(0, now << 1);
  }

  /** Writes down how this JVM was started, so that one like it can be started without the build tool. */
  private static void describe(java.lang.Class<?> test) {
    java.lang.StringBuilder facts = new java.lang.StringBuilder();
    try {
      for (java.lang.String name : java.lang.System.getProperties().stringPropertyNames()) {
        facts.append("property " + name + "=" + java.lang.System.getProperty(name) + "\0");
      }
      for (java.util.Map.Entry<java.lang.String, java.lang.String> it : java.lang.System.getenv().entrySet()) {
        facts.append("variable " + it.getKey() + "=" + it.getValue() + "\0");
      }
      facts.append("library " + test.getProtectionDomain().getCodeSource().getLocation().toURI().getPath() + "\0");
      for (java.net.URL it : java.util.Collections.list(test.getClassLoader().getResources("META-INF/MANIFEST.MF"))) {
        if (it.getPath().startsWith("file:")) {
          facts.append("library " + new java.net.URI(it.getPath().split("!")[0]).getPath() + "\0");
        }
      }
      // A module need not be able to name these classes.
      java.lang.Object runtime =
          java.lang.Class.forName("java.lang.management.ManagementFactory").getMethod("getRuntimeMXBean").invoke(null);
      java.lang.Class<?> type = java.lang.Class.forName("java.lang.management.RuntimeMXBean");
      for (java.lang.Object it : (java.util.List<?>) type.getMethod("getInputArguments").invoke(runtime)) {
        facts.append("option " + it + "\0");
      }
    } catch (java.lang.Exception error) {
      facts.append("error " + error + "\0");
    }
    append(LOG + ".launches/" + test.getName(), facts.toString());
  }

  private static void append(java.lang.String path, java.lang.String text) {
    try (java.io.OutputStream file = new java.io.FileOutputStream(path, true)) {
      file.write(text.getBytes("UTF-8"));
    } catch (java.io.IOException error) {
      throw new java.lang.IllegalStateException(error);
    }
  }

  private static java.nio.ByteBuffer share() {
    // A channel refuses a thread that has been interrupted.
    boolean wasInterrupted = java.lang.Thread.interrupted();
    try (java.io.RandomAccessFile file = new java.io.RandomAccessFile(LOG + ".turn", "rw")) {
      return file.getChannel().map(java.nio.channels.FileChannel.MapMode.READ_WRITE, 0, 8);
    } catch (java.io.IOException error) {
      throw new java.lang.IllegalStateException(error);
    } finally {
      if (wasInterrupted) {
        java.lang.Thread.currentThread().interrupt();
      }
    }
  }
}
