//! Maven and Gradle, with the JUnit of Debian's offline repository.

use crate::support::{Project, tool};

const CODE: &str = "package shop;

public class Shop {
    private final int base;

    public Shop(int base) {
        this.base = base;
    }

    public int rate(String kind) {
        return base;
    }

    public int fee() {
        return 5;
    }
}
";
const JUPITER: &str = "import org.junit.jupiter.api.*;\nimport org.junit.jupiter.params.*;\n\
    import org.junit.jupiter.params.provider.*;\nimport static org.junit.jupiter.api.Assertions.*;";
const JUNIT_4: &str = "import org.junit.*;\nimport static org.junit.Assert.*;";
const REPOSITORY: &str = "/usr/share/maven-repo";

struct Shop {
    project: Project,
    imports: &'static str,
    /// The folder of the module, with its slash.
    module: &'static str,
}

fn pom(name: &str, rest: &str) -> String {
    format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{rest}</project>"
    )
}

impl Shop {
    fn maven(imports: &'static str, module: &'static str) -> Self {
        let project = Project::new();
        let newest = |plugin: &str| {
            let version = project.sh(&format!(
                "ls {REPOSITORY}/org/apache/maven/plugins/maven-{plugin}-plugin | sort -V | tail -1"
            ));
            format!(
                "<plugin><artifactId>maven-{plugin}-plugin</artifactId><version>{version}</version></plugin>"
            )
        };
        let junit = match imports {
            JUPITER => {
                "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>debian</version>"
            }
            _ => "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>",
        };
        let build = format!(
            "<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>\
             <dependencies><dependency>{junit}<scope>test</scope></dependency></dependencies><build><plugins>{}</plugins></build>",
            ["compiler", "resources", "surefire"].map(newest).concat()
        );
        if !module.is_empty() {
            project.write(
                "pom.xml",
                pom(
                    "all",
                    &format!("<packaging>pom</packaging><modules><module>{module}</module></modules>"),
                ),
            );
        }
        project.write(format!("{module}pom.xml"), pom("shop", &build));
        project.write(".mvn/maven.config", format!("--offline\n-Dmaven.repo.local={REPOSITORY}\n"));
        Self::start(project.with("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"), imports, module)
    }

    /// The layout that `gradle init` makes.
    fn gradle() -> Self {
        let project = Project::new().on_path(tool("gradle/bin"));
        project.write("settings.gradle", "rootProject.name = 'shop'\ninclude 'app'\n").write(
            "app/build.gradle",
            format!(
                "plugins {{ id 'java' }}\nrepositories {{ maven {{ url = '{REPOSITORY}' }} }}\n\
                 dependencies {{\n  testImplementation 'org.junit.jupiter:junit-jupiter:debian'\n  \
                 testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'\n}}\ntest {{ useJUnitPlatform() }}\n"
            ),
        );
        project.write("gradle.properties", "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n");
        // Gradle takes its home from the system's list of users.
        let home = project.outside.join("home/.gradle");
        Self::start(project.with("GRADLE_USER_HOME", home), JUPITER, "app/")
    }

    fn start(project: Project, imports: &'static str, module: &'static str) -> Self {
        let shop = Self { project, imports, module };
        shop.project.write(".gitignore", "target/\nbuild/\n.gradle/\n").write(shop.code(), CODE);
        shop.test("FeeTest", "@Test public void fee() { assertEquals(5, new Shop(19).fee()); }")
            .project
            .commit("start");
        shop
    }

    fn code(&self) -> String {
        format!("{}src/main/java/shop/Shop.java", self.module)
    }

    fn edit(&self, old: &str, new: &str) -> &Self {
        self.project.replace(&self.code(), old, new);
        self
    }

    fn test(&self, class: &str, members: &str) -> &Self {
        let text = format!("package shop;\n{}\n\npublic class {class} {{\n{members}\n}}\n", self.imports);
        self.project.write(format!("{}src/test/java/shop/{class}.java", self.module), text);
        self
    }

    /// Gives books their own rate, and gold one that no test asks for.
    fn reviews_each_line(&self) {
        self.edit(
            "        return base;",
            "        if (kind.equals(\"books\")) {\n            return 7;\n        }\n        if (kind.length() > 9) {\n            return 0;\n        }\n        return base;",
        );
        let tests = "@Test public void books() { assertEquals(7, new Shop(19).rate(\"books\")); }\n\
            @Test public void toys() { assertEquals(19, new Shop(19).rate(\"toys\")); }";
        let project =
            self.test("RateTest", tests).project.commit("fix: rates").clone().with("GIT_STDD_LOG", "1");
        let output =
            project.stdd(&["review", "HEAD~..HEAD", "--json"]).says("tests; failures: Some((1, None))");
        let review = output.json();
        let lines = review["lines"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["line"], it["evidence"].as_str().unwrap()));
        assert_eq!(Vec::from_iter(lines), ["11 guarded", "12 guarded", "14 weak", "15 unrun"], "{output}");
        assert!(review["lines"][1]["tests"][0].as_str().unwrap().ends_with("RateTest.java::RateTest::books"));
    }
}

const TITLED: &str = "@Nested @DisplayName(\"for reading\") class Books {\n\
    @Test @DisplayName(\"is low\") void low() { assertEquals(7, new Shop(19).rate(\"books\")); }\n}\n\
    @ParameterizedTest @ValueSource(strings = {\"milk\"}) void each(String kind) { assertEquals(7, new Shop(19).rate(kind)); }\n\
    @Test void idle() { assertEquals(5, new Shop(19).fee()); }";

#[test]
#[ignore = "needs Maven"]
fn maven_names_nested_titled_and_repeated_tests_as_their_source_does() {
    let shop = Shop::maven(JUPITER, "core/");
    shop.edit("return base;", "return 7;").test("RateTest", TITLED);
    shop.project
        .proves("proven")
        .by(&["RateTest::Books::low", "RateTest::each::[1]"])
        .says("idle passes either way");
}

#[test]
#[ignore = "needs Gradle"]
fn gradle_does_too_and_leaves_no_daemon() {
    let shop = Shop::gradle();
    shop.edit("return base;", "return 7;").test("RateTest", TITLED);
    shop.project
        .proves("proven")
        .by(&["RateTest::Books::low", "RateTest::each::[1]"])
        .says("idle passes either way");
    shop.project.run("gradle", &["--status"]).says("No Gradle daemons are running");
}

#[test]
#[ignore = "needs Maven"]
fn a_new_overload_is_proven_on_a_hollow_tree_and_a_rename_is_not() {
    let shop = Shop::maven(JUNIT_4, "");
    shop.edit(
        "    public int fee",
        "    public int fee(int sum) {\n        return sum / 10;\n    }\n\n    public int fee",
    );
    shop.test("TipTest", "@Test public void tip() { assertEquals(2, new Shop(19).fee(20)); }");
    shop.project.proves("proven").by(&["TipTest::tip"]).says("hollow");
    shop.project
        .commit("feat: tip")
        .sh("perl -pi -e 's/ fee[(]int/ tip(int/; s/[.]fee[(]20/.tip(20/' src/*/java/shop/*.java");
    shop.project.proves("inconclusive");
}

#[test]
#[ignore = "needs Maven"]
fn a_test_that_does_not_compile_hides_no_failure_in_another() {
    let shop = Shop::maven(JUNIT_4, "");
    shop.test("TipTest", "@Test public void tip() { assertEquals(2, new Shop(19).tip(20)); }")
        .project
        .commit("red: tip");
    shop.edit("return 5;", "return 6;").project.git(&["add", "--all"]);
    shop.project.stdd(&["gate"]).exits(1).says("new-failure").says("FeeTest::fee");
}

#[test]
#[ignore = "needs Maven"]
fn review_marks_each_line_under_maven_with_either_junit() {
    Shop::maven(JUPITER, "core/").reviews_each_line();
    Shop::maven(JUNIT_4, "").reviews_each_line();
}

#[test]
#[ignore = "needs Gradle"]
fn review_marks_each_line_under_gradle() {
    Shop::gradle().reviews_each_line();
}

#[test]
#[ignore = "needs Maven"]
fn a_new_final_field_and_a_chained_call_are_hollowed() {
    let shop = Shop::maven(JUNIT_4, "");
    shop.edit(
        "    private final int base;",
        "    private final int base;\n    private final int step;\n    private int extra;",
    )
    .edit("        this.base = base;", "        this.base = base;\n        step = 2;")
    .edit("return 5;", "return 5 + extra * step;")
    .edit(
        "    public int fee",
        "    public Shop dearer() {\n        extra++;\n        return this;\n    }\n\n    public int fee",
    );
    shop.test("DearTest", "@Test public void dear() { assertEquals(7, new Shop(19).dearer().fee()); }");
    shop.project.proves("proven").by(&["DearTest::dear"]).says("hollow");
}
