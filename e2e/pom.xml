<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.gpumon</groupId>
    <artifactId>gpumon-parent</artifactId>
    <version>0.3.0</version>
  </parent>
  <artifactId>gpumon-e2e</artifactId>

  <dependencies>
    <dependency>
      <groupId>dev.gpumon</groupId>
      <artifactId>gpumon</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>generate</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <executions>
          <execution>
            <id>default-test</id>
            <configuration>
              <excludedGroups>node</excludedGroups>
              <!-- Each fork has one control plane, and waits much of its time. -->
              <forkCount>5</forkCount>
              <!-- UpgradeTest takes longest, so it must not start last. -->
              <runOrder>reversealphabetical</runOrder>
              <systemPropertyVariables>
                <quickStarts>true</quickStarts>
              </systemPropertyVariables>
            </configuration>
          </execution>
          <execution>
            <id>node-tier</id>
            <phase>integration-test</phase>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>node</groups>
              <forkCount>4</forkCount>
              <!-- A new machine for each class. -->
              <reuseForks>false</reuseForks>
              <jvm>${project.basedir}/node/bin/java</jvm>
              <environmentVariables>
                <JAVA_HOME>${java.home}</JAVA_HOME>
              </environmentVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
