<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Limits that keep a method readable. Past one, split the method and name its steps. -->
<module name="Checker">
  <module name="TreeWalker">
    <module name="CyclomaticComplexity">
      <property name="max" value="12"/>
      <property name="switchBlockAsSingleDecisionPoint" value="true"/>
    </module>
    <module name="BooleanExpressionComplexity">
      <property name="max" value="4"/>
    </module>
    <module name="NestedIfDepth">
      <property name="max" value="2"/>
    </module>
    <module name="MatchXpath">
      <property name="query" value="//QUESTION//QUESTION"/>
      <message key="matchxpath.match" value="Write nested conditional expressions as if statements."/>
    </module>
    <module name="MissingJavadocType">
      <property name="scope" value="package"/>
    </module>
    <!-- Only a file's top class needs a comment. -->
    <module name="SuppressionXpathSingleFilter">
      <property name="checks" value="MissingJavadocType"/>
      <property name="query" value="//OBJBLOCK//*"/>
    </module>
  </module>
</module>
