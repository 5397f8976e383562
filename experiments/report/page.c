#include "experiments/report/page.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "support/line.h"

enum { TEXT_BYTES = 2048, UNWRAPPED_BYTES = 36 };

#define FORMAT_TEXT(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (void)vsnprintf(text, sizeof(text), format, arguments);                                    \
        va_end(arguments);                                                                         \
    } while (0)

static const char style[] =
    ":root{color-scheme:light dark;--rule:#d0d7de;--tint:#f6f8fa;--bad:#b3261e}\n"
    "@media(prefers-color-scheme:dark){:root{--rule:#3d444d;--tint:#1c2128;--bad:#ff8a80}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:80rem;margin:2rem auto;padding:0 1rem;"
    "overflow-wrap:break-word}\n"
    "h2{border-bottom:2px solid var(--rule);margin-top:2rem}h3{margin:1.2rem 0 .4rem}\n"
    "img{display:block;max-width:100%;margin:1rem 0;border:1px solid var(--rule)}\n"
    ".table{overflow-x:auto;margin:1rem 0}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{border-bottom:1px solid var(--rule);padding:.25rem .6rem;text-align:left;"
    "vertical-align:top}\n"
    "p{max-width:60rem}th{background:var(--tint)}\n"
    ".right{text-align:right}td{white-space:nowrap}td.long{white-space:normal;min-width:16rem}\n"
    ".fail{color:var(--bad)}\n"
    "details details{margin-left:1rem}\n"
    "summary{cursor:pointer;font-weight:600;padding:.4rem .6rem;margin:.4rem 0;"
    "background:var(--tint)}\n";

static void put_markup(fp4_page *page, const char *markdown, const char *html) {
    if (page->markdown)
        (void)fputs(markdown, page->markdown);
    if (page->html)
        (void)fputs(html, page->html);
}

static const char *entity_for(char c) {
    switch (c) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    default:
        return NULL;
    }
}

/* An underscore inside a word, as in 03_fused, means nothing in Markdown. */
static int is_markdown(const char *text, size_t i) {
    if (text[i] == '_')
        return i == 0 || !isalnum((unsigned char)text[i - 1]) ||
               !isalnum((unsigned char)text[i + 1]);
    return strchr("\\`*[]|#~$", text[i]) != NULL;
}

static void put_text(fp4_page *page, const char *text) {
    for (size_t i = 0; text[i]; i++) {
        const char plain[] = {iscntrl((unsigned char)text[i]) ? ' ' : text[i], '\0'};
        const char *safe = entity_for(text[i]) ? entity_for(text[i]) : plain;
        put_markup(page, is_markdown(text, i) ? "\\" : "", "");
        put_markup(page, safe, text[i] == '"' ? "&quot;" : safe);
    }
}

void fp4_page_open(fp4_page *page, const char *title) {
    fp4_page head = {.html = page->html};
    put_markup(&head, "",
               "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    put_text(&head, title);
    put_markup(&head, "", "</title>\n<style>\n");
    put_markup(&head, "", style);
    put_markup(&head, "", "</style>\n</head>\n<body>\n");
    fp4_page_heading(page, 1, "%s", title);
}

void fp4_page_close(fp4_page *page) {
    put_markup(page, "", "</body>\n</html>\n");
}

/* As GitHub names a heading's anchor. */
static void put_anchor(fp4_page *page, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const char kept[] = {(char)(*at == ' ' ? '-' : tolower(*at)), '\0'};
        if (isalnum(*at) || strchr(" -_", *at))
            put_markup(page, kept, kept);
    }
}

static const char *markdown_heading(int level) {
    return &"#### "[4 - level];
}

void fp4_page_heading(fp4_page *page, int level, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    put_markup(page, markdown_heading(level), fp4_linef("<h%d id=\"", level).text);
    put_anchor(&(fp4_page){.html = page->html}, text);
    put_markup(page, "", "\">");
    put_text(page, text);
    put_markup(page, "\n\n", fp4_linef("</h%d>", level).text);
}

void fp4_page_sentence(fp4_page *page, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    put_markup(page, page->in_paragraph ? " " : "", page->in_paragraph ? " " : "<p>");
    page->in_paragraph = 1;
    put_text(page, text);
}

void fp4_page_link(fp4_page *page, const char *heading) {
    fp4_page markdown = {.markdown = page->markdown}, html = {.html = page->html};
    put_markup(page, " [", " <a href=\"#");
    put_text(&markdown, heading);
    put_markup(page, "](#", "");
    put_anchor(page, heading);
    put_markup(page, ")", "\">");
    put_text(&html, heading);
    put_markup(page, "", "</a>");
}

void fp4_page_end_paragraph(fp4_page *page) {
    if (page->in_paragraph)
        put_markup(page, "\n\n", "</p>\n");
    page->in_paragraph = 0;
}

void fp4_page_paragraph(fp4_page *page, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    fp4_page_sentence(page, "%s", text);
    fp4_page_end_paragraph(page);
}

static void put_base64(FILE *to, const char *bytes, size_t count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < count; i += 3) {
        uint32_t group = 0;
        for (size_t j = i; j < i + 3; j++)
            group = group << 8 | (j < count ? (unsigned char)bytes[j] : 0U);
        for (size_t j = 0; j < 4; j++)
            (void)fputc(i + j > count ? '=' : digits[group >> (18 - 6 * j) & 63], to);
    }
}

/* As an image and not inline, since every SVG of gnuplot's uses the same ids. */
void fp4_page_picture(fp4_page *page, const char *description, const char *file, const char *svg,
                      size_t svg_bytes) {
    put_markup(page, "![", "<img alt=\"");
    put_text(page, description);
    put_markup(page, "](", "\" src=\"data:image/svg+xml;base64,");
    put_markup(page, file, "");
    if (page->html)
        put_base64(page->html, svg, svg_bytes);
    put_markup(page, ")\n\n", "\">\n");
}

void fp4_page_fold(fp4_page *page, int level, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    put_markup(page, markdown_heading(level), "<details>\n<summary>");
    put_text(page, text);
    put_markup(page, "\n\n", "</summary>\n");
}

void fp4_page_end_fold(fp4_page *page) {
    put_markup(page, "", "</details>\n");
}

void fp4_page_column(fp4_page *page, fp4_align align, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    if (page->columns == 0)
        put_markup(page, "|", "<div class=\"table\"><table>\n<tr>");
    if (page->columns < (int)sizeof page->aligns)
        page->aligns[page->columns] = (char)align;
    page->columns++;
    put_markup(page, " ", align == FP4_RIGHT ? "<th class=\"right\">" : "<th>");
    put_text(page, text);
    put_markup(page, " |", "</th>");
}

static int is_right(const fp4_page *page, int column) {
    return column >= (int)sizeof page->aligns || page->aligns[column] == FP4_RIGHT;
}

static void start_body(fp4_page *page) {
    if (page->in_body)
        return;
    page->in_body = 1;
    put_markup(page, "\n|", "</tr>\n");
    for (int i = 0; i < page->columns; i++)
        put_markup(page, is_right(page, i) ? "--:|" : "---|", "");
    put_markup(page, "\n", "");
}

static void put_cell(fp4_page *page, const char *text, int is_strong) {
    start_body(page);
    if (page->column == 0)
        put_markup(page, "|", "<tr>");
    const char *left = strlen(text) > UNWRAPPED_BYTES ? "<td class=\"long\">" : "<td>";
    put_markup(page, " ", is_right(page, page->column) ? "<td class=\"right\">" : left);
    int is_failure = strncmp(text, "FAIL", 4) == 0;
    if (is_strong || is_failure)
        put_markup(page, is_strong ? "**" : "", is_strong ? "<b>" : "<span class=\"fail\">");
    put_text(page, text);
    if (is_strong || is_failure)
        put_markup(page, is_strong ? "**" : "", is_strong ? "</b>" : "</span>");
    put_markup(page, " |", "</td>");
    if (++page->column == page->columns) {
        page->column = 0;
        put_markup(page, "\n", "</tr>\n");
    }
}

void fp4_page_cell(fp4_page *page, const char *format, ...) {
    char text[TEXT_BYTES];
    FORMAT_TEXT(text, format);
    put_cell(page, text, 0);
}

void fp4_page_strong_cell(fp4_page *page, const char *text) {
    put_cell(page, text, 1);
}

void fp4_page_end_table(fp4_page *page) {
    start_body(page);
    put_markup(page, "\n", "</table></div>\n");
    page->columns = page->column = page->in_body = 0;
}
