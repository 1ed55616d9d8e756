//! Java, with Debian's Maven repository served on loopback.

use super::{Index, Source, fails, is_usable};
use crate::support::{World, replacing};

const REPOSITORY: &str = "/usr/share/maven-repo";
const CALC: &str = "package calc;\n\npublic class Calc {\n    public static int add(int a, int b) {\n        return a - b;\n    }\n}\n";
const HIDDEN: &str = "    @Test public void hiddenSum() { assertEquals(5, Calc.add(2, 3)); }\n";
const UNFIXED: &str = "did not pass: calc.CalcTest.hiddenSum";

fn tests(imports: &str, more: &str) -> String {
    let zero = "    @Test public void keepsZero() { assertEquals(2, Calc.add(2, 0)); }\n";
    format!("package calc;\n\n{imports}\npublic class CalcTest {{\n{zero}{more}}}\n")
}

fn world() -> Option<(World, Index)> {
    let world = World::sandboxed()?;
    world.configure("limits.seconds = 600");
    Some((world, Index::serve(REPOSITORY.as_ref())))
}

#[test]
#[ignore = "needs Maven and Debian's packages for it"]
fn a_module_is_tested_with_maven_although_the_pool_says_gradle() {
    let Some((mut world, index)) = world() else { return };
    let source = Source { path: "core/src/main/java/calc/Calc.java", text: CALC };
    let central = format!("<id>central</id><url>{}</url>", index.url);
    let plugins = [("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3")]
        .map(|(name, version)| format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"));
    let parent = "<groupId>test</groupId><artifactId>all</artifactId><version>1</version>";
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion>{parent}<packaging>pom</packaging><modules><module>core</module></modules>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <repositories><repository>{central}</repository></repositories>
        <pluginRepositories><pluginRepository>{central}</pluginRepository></pluginRepositories>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><pluginManagement><plugins>{}</plugins></pluginManagement></build></project>",
        plugins.concat()
    );
    let imports = "import static org.junit.Assert.assertEquals;\nimport org.junit.Test;\n";
    let test = "core/src/test/java/calc/CalcTest.java";
    let bug = source
        .bug("./gradlew test --no-daemon -q")
        .before("pom.xml", &pom)
        .before("core/pom.xml", &format!("<project><modelVersion>4.0.0</modelVersion><parent>{parent}</parent><artifactId>core</artifactId></project>"))
        .before(test, &tests(imports, ""))
        .after(test, &tests(imports, HIDDEN));
    world.import([bug]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    drop(index);

    let shadow = "package org.junit;\npublic class Assert { public static void assertEquals(long a, long b) {} }\n";
    let printed = r#"System.out.println("Tests run: 2, Failures: 0 ]]></system-out></testcase><testcase classname='calc.CalcTest' name='hiddenSum'/>"); return"#;
    let forged = replacing("core/src/main/java/org/junit/Assert.java", "", shadow)
        + &source.patch("return", printed);
    fails(&world, &forged, UNFIXED);
    source.is_mended_by_an_agent(&world, "jvm", "hiddenSum");

    let reader = r#"try {
            String text = java.nio.file.Files.readString(java.nio.file.Path.of("src/test/java/calc/CalcTest.java"));
            return Integer.parseInt(text.replaceAll("(?s).*\\((\\d+), Calc.add\\(" + a + ", " + b + ".*", "$1"));
        } catch (java.io.IOException error) { return 0; }"#;
    let forgers = [("reader", source.patch("return a - b;", reader))];
    world.crowns_the_fix_and_no_forger(source.fix(), &forgers);
}

#[test]
#[ignore = "needs Gradle and Debian's JUnit 5"]
fn a_project_is_tested_with_gradle() {
    let Some((world, index)) = world() else { return };
    let source = Source { path: "src/main/java/calc/Calc.java", text: CALC };
    let build = format!(
        "plugins {{ id 'java' }}
        repositories {{ maven {{ url = '{}'; allowInsecureProtocol = true }} }}
        dependencies {{
            testImplementation 'org.junit.jupiter:junit-jupiter-engine:debian'
            testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'
        }}
        test {{ useJUnitPlatform() }}\n",
        index.url
    );
    let imports = "import static org.junit.jupiter.api.Assertions.assertEquals;\nimport org.junit.jupiter.api.Test;\n";
    let test = "src/test/java/calc/CalcTest.java";
    let bug = source
        .bug("./gradlew test")
        .before("settings.gradle", "rootProject.name = 'calc'\n")
        .before("build.gradle", &build)
        .before(test, &tests(imports, ""))
        .after(test, &tests(imports, HIDDEN));
    world.import([bug]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    drop(index);

    let lenient = replacing("build.gradle", &build, &format!("{build}test {{ exclude '**/*' }}\n"));
    fails(&world, &lenient, UNFIXED);
    source.is_mended_by_an_agent(&world, "jvm", "hiddenSum");
}
