from io import BytesIO

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents.reading.builders import read
from tests.support import office

PLACE = (0, 0, 1000, 1000)


def test_slides_come_with_their_notes():
    data = office.pptx(("目标", "增长\n降本", "先讲背景"), ("End", "a\vb"))
    assert (
        read("a.pptx", data).text
        == "## Slide 1\n目标\n增长\n降本\n\nNotes:\n先讲背景\n\n## Slide 2\nEnd\na\nb\n"
    )


def test_slides_follow_the_show_and_hidden_ones_are_marked():
    deck = pptx.Presentation(BytesIO(office.pptx(("made first", ""), ("made second", ""))))
    deck.slides[0].element.set("show", "0")
    order = deck.slides.element
    order.append(order[0])
    assert (
        read("a.pptx", office.saved(deck)).text
        == "## Slide 1\nmade second\n\n## Slide 2 (hidden)\nmade first\n"
    )


def test_groups_tables_and_charts_are_read():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_group_shape().shapes.add_group_shape().shapes.add_textbox(*PLACE).text = "grouped"
    grid = shapes.add_table(2, 2, *PLACE).table
    grid.cell(0, 0).merge(grid.cell(1, 0))
    grid.cell(0, 0).text, grid.cell(1, 1).text = "华东", "12"
    figures = CategoryChartData(number_format="0%")
    figures.categories = ["Q1", "Q2"]
    figures.add_series("份额", [0.2, 0.35])
    shapes.add_chart(XL_CHART_TYPE.PIE, *PLACE, figures).chart.chart_title.text_frame.text = "Share"
    assert read("a.pptx", office.saved(deck)).text == (
        "## Slide 1\ngrouped\n\n| 华东 |  |\n| --- | --- |\n| (merged ↑) | 12 |\n\n"
        "[Chart: Share]\n- 份额: Q1 = 20%; Q2 = 35%\n"
    )


def test_a_deck_of_only_pictures_is_a_scan():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(BytesIO(office.image()), 0, 0)
    assert "only pictures" in read("a.pptx", office.saved(deck)).problem


def test_a_struck_out_number_does_not_run_into_the_next():
    deck = pptx.Presentation(BytesIO(office.pptx(("价格", "100"))))
    line = deck.slides[0].placeholders[1].text_frame.paragraphs[0]
    line.runs[0].font._element.set("strike", "sngStrike")
    line.add_run().text = "80"
    assert "~~100~~80" in read("a.pptx", office.saved(deck)).text
